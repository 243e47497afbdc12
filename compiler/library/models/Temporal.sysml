library package Temporal {
    doc /* The calculations that the property of a verification case is written with. */

    private import ScalarValues::Boolean;

    calc def <EF> eventually {
        doc /* Some run reaches a state where the condition holds. */
        in condition : Boolean[1];
        return : Boolean[1];
    }

    calc def <AG> mustAlways {
        doc /* The condition holds after initialization and after every step of every run. */
        in condition : Boolean[1];
        return : Boolean[1];
    }

    calc def inevitably {
        doc /* Every run reaches a state where the condition holds, whatever the environment does. */
        in condition : Boolean[1];
        return : Boolean[1];
    }

    calc def leadsTo {
        doc /* Whenever the trigger holds, the response holds then or later, whatever the environment does. */
        in trigger : Boolean[1];
        in response : Boolean[1];
        return : Boolean[1];
    }

    calc def alwaysPossible {
        doc /* Whatever has happened, some run goes on to a state where the condition holds. */
        in condition : Boolean[1];
        return : Boolean[1];
    }

    calc def isStateActive {
        doc /* Whether an exhibited state, or a state within one, is active. */
        in state tested[1];
        return : Boolean[1];
    }
}
