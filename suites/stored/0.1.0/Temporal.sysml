// The three calculations that a property is written with. `pipeline verify` knows them by their names.

// Some run reaches a state where the condition holds.
calc def <EF> eventually {
    in condition : ScalarValues::Boolean[1];
    return : ScalarValues::Boolean[1];
}

// The condition holds after initialization and after every step of every run.
calc def <AG> mustAlways {
    in condition : ScalarValues::Boolean[1];
    return : ScalarValues::Boolean[1];
}

calc def isStateActive {
    in state tested[1];
    return : ScalarValues::Boolean[1];
}
