// A coffee machine whose do action can be cut off. It has a fault: cancelling does not switch the heater off.
private import ScalarValues::*;
private import SI::s;
private import Temporal::*;

item def Order;
item def Cancel;
port def Panel { in item order : Order; in item cancel : Cancel; }

part def Brewer {
    port panel : Panel;
    attribute heating : Boolean := false;
    attribute ground : Boolean := false;
    exhibit state Mode {
        entry; then Idle;
        state Idle;
        state Brewing {
            do action {
                first start;
                then fork split;
                then grind;
                then heat;
                action grind assign ground := true;
                action heat {
                    assign heating := true;
                    then accept after 20 [s];
                    then assign heating := false;
                }
                join ready;
                first grind then ready;
                first heat then ready;
                action pour assign ground := false;
                first ready then pour;
            }
        }
        transition first Idle accept Order via panel then Brewing;
        transition first Brewing accept Cancel via panel then Idle;
        transition first Brewing then Idle;
    }
}

// passed
verification def GrindsWhileHeating {
    subject brewer : Brewer;
    objective { require constraint { eventually(brewer.ground and brewer.heating) } }
}

// passed
verification def BrewingEnds {
    subject brewer : Brewer;
    objective { require constraint {
        leadsTo(isStateActive(brewer.Mode.Brewing), isStateActive(brewer.Mode.Idle))
    } }
}

// failed
verification def ColdWhenIdle {
    subject brewer : Brewer;
    objective { require constraint { mustAlways(isStateActive(brewer.Mode.Idle) implies not brewer.heating) } }
}
