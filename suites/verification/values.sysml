// Enumerations, naturals, reals, quantities and strings.
private import ScalarValues::*;
private import ISQ::*;
private import SI::*;

enum def Gear { enum low; enum middle; enum high; }

item def Up;
item def Pump;
port def Lever { in item up : Up; }
port def Handle { in item pump : Pump; }

part def Gearbox {
    port lever : Lever;
    attribute gear : Gear := Gear::low;
    attribute shiftsLeft : Natural := 2;
    attribute label : String := "fresh";
    exhibit state Mode {
        entry; then Driving;
        state Driving;
        transition first Driving accept Up via lever if shiftsLeft > 0
            do action {
                assign gear := if gear == Gear::low ? Gear::middle else Gear::high;
                then assign shiftsLeft := shiftsLeft - 1;
                then assign label := "used";
            } then Driving;
    }
}

part def Jack {
    port handle : Handle;
    attribute height : LengthValue := 0 [m];
    attribute effort : Real := 1;
    attribute pause : DurationValue = 0.5 [s];
    exhibit state Mode {
        entry; then Ready;
        state Ready;
        state Resting;
        transition first Ready accept Pump via handle if height < 0.3 [m]
            do action { assign height := height + 10 [cm]; then assign effort := effort / 3; } then Resting;
        transition first Resting accept after pause then Ready;
    }
}

part def Selector {
    attribute gear : Gear;
}

// passed in 2
verification def TopGearIsReached {
    subject box : Gearbox;
    objective { require constraint { eventually(box.gear == Gear::high and box.shiftsLeft == 0) } }
}

// failed in 1
verification def GearStaysLow {
    subject box : Gearbox;
    objective { require constraint { mustAlways(box.gear == Gear::low) } }
}

// passed
verification def LabelFollowsUse {
    subject box : Gearbox;
    objective { require constraint { mustAlways((box.label == "fresh") == (box.shiftsLeft == 2)) } }
}

// failed in 2
verification def ShiftsNeverRunOut {
    subject box : Gearbox;
    objective { require constraint { mustAlways(box.shiftsLeft > 0) } }
}

// passed in 5
verification def TenthsAddUpExactly {
    subject jack : Jack;
    objective { require constraint { eventually(jack.height == 300 [mm] and jack.effort * 27 == 1) } }
}

// failed
verification def JackOvershoots {
    subject jack : Jack;
    objective { require constraint { eventually(jack.height > 0.3 [m]) } }
}

// failed in 0
verification def UnvaluedGearIsAny {
    subject selector : Selector;
    objective { require constraint { mustAlways(selector.gear != Gear::middle) } }
}
