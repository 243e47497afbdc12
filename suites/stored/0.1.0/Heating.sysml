package Heating {
    doc /* A gas boiler. Its burner may be lit only while the pump moves water through it. */

    private import SI::s;

    item def Demand;
    item def Satisfied;
    item def SwitchOn;
    item def SwitchOff;

    port def Thermostat { in item demand : Demand; in item satisfied : Satisfied; }
    port def Relay { in item on : SwitchOn; in item off : SwitchOff; }

    part def Pump {
        port relay : Relay;
        exhibit state Motor {
            entry; then Still;
            state Still;
            state Turning;
            transition first Still accept SwitchOn via relay then Turning;
            transition first Turning accept SwitchOff via relay then Still;
        }
    }

    part def Burner {
        port relay : Relay;
        exhibit state Flame {
            entry; then Cold;
            state Cold;
            state Lit;
            state Dying;
            transition first Cold accept SwitchOn via relay then Lit;
            transition first Lit accept SwitchOff via relay then Dying;
            transition first Dying accept after 2 [s] then Cold;
        }
    }

    part def Controller {
        port thermostat : Thermostat;
        port pump : ~Relay;
        port burner : ~Relay;
        exhibit state Cycle {
            entry; then Idle;
            state Idle;
            state Priming;
            state Burning;
            state Overrun;
            transition first Idle accept Demand via thermostat do send new SwitchOn() via pump then Priming;
            transition first Priming accept after 1 [s] do send new SwitchOn() via burner then Burning;
            transition first Burning accept Satisfied via thermostat do send new SwitchOff() via burner then Overrun;
            transition first Overrun accept after 1 [s] do send new SwitchOff() via pump then Idle;
        }
    }

    part def Boiler {
        port thermostat : Thermostat;
        part controller : Controller;
        part pump : Pump;
        part burner : Burner;
        bind thermostat = controller.thermostat;
        connect controller.pump to pump.relay;
        connect controller.burner to burner.relay;
    }
}
