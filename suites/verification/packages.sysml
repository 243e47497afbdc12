// Packages, imports, state definitions, specialization and redefinition.
package Signals {
    item def Alarm;
    item def Fire :> Alarm;
    item def Reset;
    port def Line { in item alarm : Alarm; in item reset : Reset; }
    port def FireLine { in item fire : Fire; }
}

package Devices {
    private import ScalarValues::*;
    private import Signals::*;

    state def Blinking {
        entry; then Lit;
        state Lit;
        state Dark;
        transition first Lit accept after 1 [SI::s] then Dark;
        transition first Dark accept after 1 [SI::s] then Lit;
    }

    part def Siren {
        port line : Line;
        attribute limit : Integer default 3;
        attribute alarms : Integer := 0;
        exhibit state Mode {
            entry; then Quiet;
            state Quiet;
            state Sounding;
            transition first Quiet accept Alarm via line if alarms < limit
                do assign alarms := alarms + 1 then Sounding;
            transition first Sounding accept Reset via line then Quiet;
        }
    }

    part def OneShotSiren :> Siren {
        attribute :>> limit = 1;
        exhibit state lamp : Blinking;
    }

    part def Detector {
        port line : ~FireLine;
        exhibit state Mode {
            entry; then Watching;
            state Watching;
            state Reported;
            transition first Watching do send new Fire() via line then Reported;
        }
    }

    part def Building {
        part detector : Detector;
        part siren : Siren {
            attribute :>> limit = 2;
        }
        flow from detector.line to siren.line;
    }
}

package Checks {
    private import Devices::*;

    // passed in 5
    verification def BaseSoundsThrice {
        subject siren : Siren;
        objective { require constraint { eventually(siren.alarms == 3) } }
    }

    // failed
    verification def RedefinedSoundsTwice {
        subject siren : OneShotSiren;
        objective { require constraint { eventually(siren.alarms == 2) } }
    }

    // passed in 2
    verification def DefinedMachineRuns {
        subject siren : OneShotSiren;
        objective { require constraint { eventually(isStateActive(siren.lamp.Dark)) } }
    }

    // failed in 2
    verification def DefinedMachineStaysLit {
        subject siren : OneShotSiren;
        objective { require constraint { mustAlways(isStateActive(siren.lamp.Lit)) } }
    }

    // failed in 2
    verification def SpecializedItemIsIgnored {
        subject building : Building;
        objective { require constraint { not eventually(isStateActive(building.siren.Mode.Sounding)) } }
    }

    // passed
    verification def UsageRedefinesTheLimit {
        subject building : Building;
        objective { verify requirement { require constraint { building.siren.limit == 2 } } }
    }
}
