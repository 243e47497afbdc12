private import Occurrences::HappensDuring;
private import Occurrences::HappensJustBefore;
private import Occurrences::HappensWhile;
private import SI::s;
private import Time::DurationOf;

part def NeverBurnsDryTrace :> Heating::Boiler {
    part controller :>> controller {
        exhibit state Cycle[1] :>> Cycle {
            state idle1[1] :> Idle;
            action toPriming1[1] :> stateTransitions {
                action sendSwitchOn1[1] send new Heating::SwitchOn() via pump;
            }
            state priming1[1] :> Priming;
            action toBurning1[1] :> stateTransitions {
                action sendSwitchOn2[1] send new Heating::SwitchOn() via burner;
            }
            state burning1[1] :> Burning;
            action toOverrun1[1] :> stateTransitions {
                action sendSwitchOff1[1] send new Heating::SwitchOff() via burner;
            }
            state overrun1[1] :> Overrun;
            action toIdle1[1] :> stateTransitions {
                action sendSwitchOff2[1] send new Heating::SwitchOff() via pump;
            }
            state idle2[1] :> Idle;
        }
    }

    part pump :>> pump {
        exhibit state Motor[1] :>> Motor {
            state still1[1] :> Still;
            action toTurning1[1] :> stateTransitions;
            state turning1[1] :> Turning;
            action toStill1[1] :> stateTransitions;
            state still2[1] :> Still;
        }
    }

    part burner :>> burner {
        exhibit state Flame[1] :>> Flame {
            state cold1[1] :> Cold;
            action toLit1[1] :> stateTransitions;
            state lit1[1] :> Lit;
            action toDying1[1] :> stateTransitions;
            state dying1[1] :> Dying;
        }
    }

    // stepN is the reaction of witness step N, dwellN the time advance that ends it
    snapshot step0[1];
    snapshot step1[1];
    timeslice dwell1[1] { assert constraint { DurationOf(dwell1) == 1 [s] } }
    snapshot step2[1];
    timeslice dwell2[1] { assert constraint { DurationOf(dwell2) == 1 [s] } }
    snapshot step3[1];
    timeslice dwell3[1] { assert constraint { DurationOf(dwell3) == 1 [s] } }
    snapshot step4[1];
    timeslice dwell4[1] { assert constraint { DurationOf(dwell4) == 1 [s] } }
    snapshot step5[1];
    timeslice dwell5[1] { assert constraint { DurationOf(dwell5) == 1 [s] } }

    connection : HappensWhile[1] connect step0 to self.startShot;
    succession : HappensJustBefore[1] first step0 then step1;
    succession : HappensJustBefore[1] first step1 then dwell1;
    succession : HappensJustBefore[1] first dwell1 then step2;
    succession : HappensJustBefore[1] first step2 then dwell2;
    succession : HappensJustBefore[1] first dwell2 then step3;
    succession : HappensJustBefore[1] first step3 then dwell3;
    succession : HappensJustBefore[1] first dwell3 then step4;
    succession : HappensJustBefore[1] first step4 then dwell4;
    succession : HappensJustBefore[1] first dwell4 then step5;
    succession : HappensJustBefore[1] first step5 then dwell5;

    connection : HappensWhile[1] connect step1 to controller.Cycle.toPriming1;
    connection : HappensWhile[1] connect step2 to controller.Cycle.toBurning1;
    connection : HappensWhile[1] connect step2 to pump.Motor.toTurning1;
    connection : HappensWhile[1] connect step3 to controller.Cycle.toOverrun1;
    connection : HappensWhile[1] connect step3 to burner.Flame.toLit1;
    connection : HappensWhile[1] connect step4 to controller.Cycle.toIdle1;
    connection : HappensWhile[1] connect step4 to burner.Flame.toDying1;
    connection : HappensWhile[1] connect step5 to pump.Motor.toStill1;

    connection : HappensDuring[1] connect dwell1 to controller.Cycle.priming1;
    connection : HappensDuring[1] connect dwell1 to pump.Motor.still1;
    connection : HappensDuring[1] connect dwell1 to burner.Flame.cold1;
    connection : HappensDuring[1] connect dwell2 to controller.Cycle.burning1;
    connection : HappensDuring[1] connect dwell2 to pump.Motor.turning1;
    connection : HappensDuring[1] connect dwell2 to burner.Flame.cold1;
    connection : HappensDuring[1] connect dwell3 to controller.Cycle.overrun1;
    connection : HappensDuring[1] connect dwell3 to pump.Motor.turning1;
    connection : HappensDuring[1] connect dwell3 to burner.Flame.lit1;
    connection : HappensDuring[1] connect dwell4 to controller.Cycle.idle2;
    connection : HappensDuring[1] connect dwell4 to pump.Motor.turning1;
    connection : HappensDuring[1] connect dwell4 to burner.Flame.dying1;
    connection : HappensDuring[1] connect dwell5 to controller.Cycle.idle2;
    connection : HappensDuring[1] connect dwell5 to pump.Motor.still2;
    connection : HappensDuring[1] connect dwell5 to burner.Flame.dying1;
}
