// What cannot be decided is never `passed`, and stops only the cases that reach it.
private import ScalarValues::*;

item def Go;
port def Button { in item go : Go; }

part def Doubler {
    attribute size : Integer := 1;
    exhibit state Mode {
        entry; then Growing;
        state Growing;
        transition first Growing do assign size := size * 2 then Growing;
    }
}

part def Counter {
    attribute count : Integer := 0;
    exhibit state Mode {
        entry; then Counting;
        state Counting;
        transition first Counting do assign count := count + 1 then Counting;
    }
}

part def Divider {
    attribute left : Integer := 2;
    attribute share : Integer := 0;
    exhibit state Mode {
        entry; then Sharing;
        state Sharing;
        transition first Sharing do action { assign left := left - 1; then assign share := 6 / left; } then Sharing;
    }
}

part def Spinner {
    attribute turning : Boolean := true;
    exhibit state Mode {
        entry; then Still;
        state Still;
        transition first Still do action { while turning { assign turning := true; } } then Still;
    }
}

part def Waiter {
    port button : Button;
    attribute ready : Boolean := false;
    exhibit state Mode {
        entry; then Idle;
        state Idle;
        state Ready { entry assign ready := true; }
        state Busy { do action { accept Go via button; then assign ready := false; } }
        transition first Idle then Ready;
        transition first Ready then Busy;
    }
}

part def Unset {
    attribute level : Integer;
    attribute fixed : Integer := 1;
}

// passed in 10
verification def GrowthBeforeOverflowCounts {
    subject d : Doubler;
    objective { require constraint { eventually(d.size == 1024) } }
}

// inconclusive
verification def Overflows {
    subject d : Doubler;
    objective { require constraint { mustAlways(d.size > 0) } }
}

// inconclusive
verification def NeverEnds {
    subject c : Counter;
    objective { require constraint { mustAlways(c.count >= 0) } }
}

// errored
verification def DividesByZero {
    subject d : Divider;
    objective { require constraint { mustAlways(d.share <= 6) } }
}

// inconclusive
verification def LoopsForEver {
    subject s : Spinner;
    objective { require constraint { mustAlways(s.turning) } }
}

// passed in 1
verification def DecidedBeforeTheRefusal {
    subject w : Waiter;
    objective { require constraint { eventually(w.ready) } }
}

// not_supported
verification def ReachesTheRefusal {
    subject w : Waiter;
    objective { require constraint { mustAlways(isStateActive(w.Mode.Idle) or w.ready) } }
}

// failed in 0
verification def SomeValueIsFound {
    subject u : Unset;
    objective { require constraint { mustAlways(u.level != 41) } }
}

// inconclusive
verification def NotEveryValueIsTried {
    subject u : Unset;
    objective { require constraint { mustAlways(u.level * u.level != 169) } }
}

// passed
verification def ValueCannotMatter {
    subject u : Unset;
    objective { require constraint { mustAlways(u.fixed == 1) } }
}
