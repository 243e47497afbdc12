// What is redefined counts, in the subject as in the requirement and the case.
private import ScalarValues::*;

constraint def AtMost { in value : Integer; in most : Integer; value <= most }

part def Counter {
    attribute n : Integer := 0;
    action step;
    exhibit state Mode {
        attribute visits : Integer := 0;
        entry; then Counting;
        state Counting;
        transition first Counting if visits < 2 do action { assign visits := visits + 1; then perform step; } then Counting;
    }
}

part def ByOne :> Counter { action :>> step { assign n := n + 1; } }
part def Checked :> ByOne { assert constraint : AtMost { in value = n; in most = 1; } }

requirement def Bounded {
    subject counter : Counter;
    attribute most : Integer default 10;
    require constraint { mustAlways(counter.n <= most) }
}
requirement loose : Bounded;
requirement tight : Bounded { attribute :>> most = 1; }

abstract verification def Below {
    subject c : ByOne;
    attribute most : Integer default 10;
    objective { require constraint { mustAlways(c.n <= most) } }
}

// passed
verification def DefaultOfTheRequirement { subject c : ByOne; objective { verify loose; } }

// failed in 2
verification def RedefinedInTheRequirement { subject c : ByOne; objective { verify tight; } }

// failed in 1
verification def RedefinedInTheCase :> Below { attribute :>> most = 0; }

// failed in 2
verification asUsage : Below { attribute :>> most = 1; }

// failed
verification def EmptyStepCounts {
    subject c : Counter;
    objective { require constraint { eventually(c.n > 0) } }
}

// passed in 2
verification def MachineHasAttributes {
    subject c : Counter;
    objective { require constraint { eventually(c.Mode.visits == 2) } }
}

// errored
verification def AssertionWithArguments {
    subject c : Checked;
    objective { require constraint { mustAlways(c.n < 9) } }
}
