package Airframe {
    doc /* The structure of a small survey drone. */

    private import ISQ::*;
    private import SI::*;

    item def Charge;

    port def Supply {
        out item charge : Charge;
    }

    abstract part def Component {
        attribute weight : MassValue;
    }

    part def Battery :> Component {
        attribute :>> weight = 0.42 [kg];
        port outlet : Supply;
    }

    part def Rotor :> Component {
        attribute :>> weight = 0.06 [kg];
        port inlet : ~Supply;
    }

    part def Drone {
        part battery : Battery;
        part rotors : Rotor[4];
        connect battery.outlet to rotors.inlet;

        attribute takeOffWeight : MassValue = battery.weight + NumericalFunctions::sum(rotors.weight);

        exhibit state flight : Survey::Flight;
    }
}
