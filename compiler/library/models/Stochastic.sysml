library package Stochastic {
    doc /* Weights for the branches of a decision: `first flip then heads { @Probability { p = 0.25; } }` */

    metadata def Probability {
        doc /* Either every branch of a decision has a weight, between 0 and 1, or none has. */
        attribute p : ScalarValues::Real;
    }
}
