// What only the token semantics gives a meaning, and how its runs go on for ever.
private import ScalarValues::*;
private import SI::*;
private import Temporal::*;
private import StateMachines::*;

enum def Grade { enum low; enum 'very (high'; }
item def Go;
item def Stop;
item def Report { attribute grade : Grade; attribute mass : ISQ::MassValue; attribute note : String; attribute share : Real; }

part def Till {
    attribute total : Integer := 0;
    attribute paid : Integer := 0;
    attribute result : Integer;
    perform action sell {
        action a { attribute seen := total; assign paid := paid + 1; then assign total := seen + 1; }
        action b { attribute seen := total; assign paid := paid + 1; then assign total := seen + 1; }
        join both;
        first a then both;
        first b then both;
        action close assign result := total;
        first both then close;
    }
}

part def Sorter {
    attribute grade : Grade := Grade::low;
    attribute log : Integer[*] := ();
    part bin {
        attribute heard : Boolean := false;
        exhibit state 'in use' {
            entry; then Open;
            state Open;
            transition first Open accept r : Report do assign heard := r.grade == Grade::'very (high' then Open;
        }
    }
    exhibit state Mode {
        entry; then Idle;
        state Idle { exit assign log := (1, 2); }
        #choice state pick;
        state Light;
        state Heavy {
            entry action {
                assign grade := Grade::'very (high';
                then send 7 to bin;
                then send new Report(grade, 2 [kg], "a \" and a )", 0.5) to bin;
            }
        }
        transition weigh first Idle accept size : Boolean then pick;
        transition first pick if log#(2) == 2 then Heavy;
        transition first pick then Light;
    }
}

part def Divider {
    attribute share : Real := 6.0;
    attribute left : Integer := 2;
    perform action serve {
        loop { accept Go; then assign left := left - 1; then assign share := 6 / left; }
    }
}

part def Counter {
    attribute count : Integer := 0;
    perform action tally { loop { accept after 1 [s]; then assign count := count + 1; } }
}

part def Watchdog {
    attribute kicks : Natural := 0;
    exhibit state Mode {
        entry; then Armed;
        state Armed;
        state Expired;
        transition first Armed accept Go do assign kicks := kicks + 1 then Armed;
        transition first Armed accept after 10 [s] then Expired;
    }
}

part def Spinner {
    attribute phase : Boolean := false;
    exhibit state Mode {
        entry; then Spinning;
        state Spinning { do action { loop { assign phase := not phase; } } }
        state Stopped;
        transition first Spinning accept Stop then Stopped;
    }
}

part def Kettle {
    attribute pokes : Boolean := false;
    exhibit state Mode {
        entry; then Cold;
        state Cold;
        state Heating {
            do action { loop { accept Go; then assign pokes := not pokes; } }
        }
        state Hot;
        transition first Cold accept Go then Heating;
        transition first Heating accept after 60 [s] then Hot;
    }
}

part def Fuse {
    attribute share : Real := 1.0;
    exhibit state Mode {
        entry; then Burning;
        state Burning;
        state Out;
        transition first Burning accept after 1 [s] do assign share := share / 0 then Out;
        transition first Burning accept Stop then Out;
    }
}

// The kettle shares nothing with its neighbour, but gets hot only if that is stopped.
part def Stalled { part kettle : Kettle; part spinner : Spinner; }
part def Fused { part kettle : Kettle; part fuse : Fuse; }

part def Blinker {
    exhibit state Mode {
        entry; then On;
        state On;
        state Off;
        state Dark;
        transition first On accept after 1 [s] then Off;
        transition first Off accept after 2 [s] then On;
        transition first Off accept Stop then Dark;
    }
}

// passed
verification def AnUpdateCanBeLost {
    subject it : Till;
    objective { require constraint { eventually(it.result == 1) } }
}

// passed
verification def NoValueSaysNothing {
    subject it : Till;
    objective { require constraint { mustAlways(it.result >= 1) } }
}

// passed
verification def BothPay {
    subject it : Till;
    objective { require constraint { inevitably(it.paid == 2) } }
}

// passed
verification def AnyValueIsWrittenDown {
    subject it : Sorter;
    objective { require constraint { eventually(it.bin.heard) } }
}

// failed
verification def TheChoiceIsGuarded {
    subject it : Sorter;
    objective { require constraint { eventually(isStateActive(it.Mode.Light)) } }
}

// passed
verification def AWitnessStandsBesideAnError {
    subject it : Divider;
    objective { require constraint { eventually(it.left == 1) } }
}

// errored
verification def AnErrorIsNoPass {
    subject it : Divider;
    objective { require constraint { mustAlways(it.share > 0.0) } }
}

// failed
verification def ALongRunIsFound {
    subject it : Counter;
    objective { require constraint { mustAlways(it.count < 30) } }
}

// inconclusive
verification def ABoundIsNoPass {
    subject it : Counter;
    objective { require constraint { mustAlways(it.count >= 0) } }
}

// failed
verification def SpinningWhileTheEnvironmentIsSilentIsFair {
    subject it : Spinner;
    objective { require constraint { inevitably(isStateActive(it.Mode.Stopped)) } }
}

// passed; patient: failed
verification def SpinningCanBeStopped {
    subject it : Spinner;
    objective { require constraint { alwaysPossible(isStateActive(it.Mode.Stopped)) } }
}

// failed
verification def TheEnvironmentMayStaySilent {
    subject it : Kettle;
    objective { require constraint { inevitably(isStateActive(it.Mode.Hot)) } }
}

// passed
verification def TheEnvironmentCannotStopTheClock {
    subject it : Kettle;
    objective { require constraint { leadsTo(isStateActive(it.Mode.Heating), isStateActive(it.Mode.Hot)) } }
}

// failed
verification def TimePassesInALoop {
    subject it : Blinker;
    objective { require constraint { leadsTo(isStateActive(it.Mode.Off), isStateActive(it.Mode.Dark)) } }
}

// failed
verification def ThereIsNoWayBack {
    subject it : Blinker;
    objective { require constraint { alwaysPossible(isStateActive(it.Mode.On)) } }
}

// failed
verification def TheEnvironmentCanAlwaysBeInTime {
    subject it : Watchdog;
    objective { require constraint { inevitably(isStateActive(it.Mode.Expired)) } }
}

// passed
verification def ACounterThatNothingReadsIsLeftOut {
    subject it : Watchdog;
    objective { require constraint { isStateActive(it.Mode.Armed) or isStateActive(it.Mode.Expired) } }
}

// passed; patient: failed
verification def ANeighbourCanHoldUpTime {
    subject it : Stalled;
    objective { require constraint { eventually(isStateActive(it.kettle.Mode.Hot)) } }
}

// passed
verification def ANeighboursErrorCanBeAvoided {
    subject it : Fused;
    objective { require constraint { eventually(isStateActive(it.kettle.Mode.Hot)) } }
}

// errored
verification def ANeighboursErrorCounts {
    subject it : Fused;
    objective { require constraint { it.kettle.pokes or not it.kettle.pokes } }
}
