// What the environment may send under `--semantics library`, and when.
private import ScalarValues::*;
private import SI::*;
private import Temporal::*;

item def Go;
item def Ping;
item def Done;
item def Set { attribute level : Natural; assert constraint { level <= 3 } }
item def Reading { attribute share : Real; assert constraint { share >= 0.0 and share <= 1.0 } }
port def Button { in item go : Go; }
port def Dial { in item set : Set; }
port def Probe { in item reading : Reading; }
port def Switch { in attribute closed : Boolean; }

part def Hasty {
    port button : Button;
    attribute stage : Integer := 0;
    exhibit state Mode {
        entry; then Idle;
        state Idle;
        state Busy { do action { assign stage := 1; then assign stage := 0; } }
        state Stopped;
        transition first Idle accept Go via button then Busy;
        transition first Busy accept Go via button then Stopped;
    }
}

// The short timer can be running as the long one ends only if it is started in between.
part def Staggered {
    port button : Button;
    attribute overlaps : Boolean := false;
    attribute isLate : Boolean := false;
    exhibit state Mode parallel {
        state Long {
            entry; then Running;
            state Running;
            state Over;
            transition first Running accept after 10 [s] do assign isLate := true then Over;
        }
        state Short {
            entry; then Idle;
            state Idle;
            state Running;
            state Over;
            transition first Idle accept Go via button if not isLate then Running;
            transition first Running accept after 3 [s] do assign overlaps := isLate then Over;
        }
    }
    exhibit state Observer {
        entry; then Early;
        state Early;
        state Later;
        state Missed;
        transition first Early accept after 11 [s] then Later;
        transition first Later accept after 1.5 [s] then Missed;
    }
}

part def Panel {
    port dial : Dial;
    attribute level : Integer := 0;
    perform action follow {
        loop {
            action take accept set : Set via dial;
            then assign level := take.set.level;
        }
    }
}

part def Gauge {
    port probe : Probe;
    attribute share : Real := 0.0;
    exhibit state Mode {
        entry; then Low;
        state Low;
        state High;
        transition first Low accept r : Reading via probe if r.share > 0.75 do assign share := r.share then High;
    }
}

part def Alarm {
    port contact : Switch;
    attribute threshold : Integer;
    assert constraint { threshold > 0 and threshold <= 2 }
    attribute count : Integer := 0;
    exhibit state Mode {
        entry; then Armed;
        state Armed;
        state Ringing;
        transition first Armed accept when contact.closed if count < threshold do assign count := count + 1 then Ringing;
        transition first Ringing accept when not contact.closed then Armed;
    }
}

part def Toggle {
    port button : Button;
    port relay : ~Button;
    attribute level : Integer := 0;
    exhibit state Mode {
        entry; then Ready;
        state Ready;
        transition first Ready accept Go via button
            do action { assign level := (level + 1) % 3; then send new Go() via relay; } then Ready;
    }
}

part def Chain {
    port button : Button;
    part front : Toggle;
    part back : Toggle;
    bind button = front.button;
    connect front.relay to back.button;
}

part def Twins {
    port button : Button;
    part wheels : Toggle[2];
    connect button to wheels.button;
}

part def Opener {
    port button : Button;
    attribute isReady : Boolean := false;
    attribute wasEarly : Boolean := false;
    perform action open {
        action pause accept after 5 [s];
        action prepare assign isReady := true;
        action listen accept Go via button;
        action serve assign wasEarly := not isReady;
        first pause then prepare;
        first pause then listen;
        first listen then serve;
    }
}

part def Timed {
    attribute closing = 10 [s];
    exhibit state Mode {
        entry; then Idle;
        state Idle;
        state Open;
        state Shut;
        transition first Idle accept Go then Open;
        transition first Open accept at closing then Shut;
    }
}

part def Poller {
    attribute isDone : Boolean := false;
    perform action poll { while not isDone { } }
    perform action work { first start; then assign isDone := true; }
}

part def Closed {
    exhibit state Mode {
        entry; then Asking;
        state Asking;
        state Answered;
        state Never { entry send new Done(); }
        transition first Asking accept Done then Answered;
        transition first Asking accept Ping then Asking;
    }
}

// failed; patient: passed
verification def CutOffHalfWay {
    subject it : Hasty;
    objective { require constraint { mustAlways(isStateActive(it.Mode.Stopped) implies it.stage == 0) } }
}

// passed
verification def AMachineIsNeverSeenBetweenStates {
    subject it : Hasty;
    objective { require constraint {
        isStateActive(it.Mode.Idle) or isStateActive(it.Mode.Busy) or isStateActive(it.Mode.Stopped)
    } }
}

// passed
verification def SendsBetweenDeadlines {
    subject it : Staggered;
    objective { require constraint {
        eventually(isStateActive(it.Observer.Missed) and isStateActive(it.Mode.Short.Running))
    } }
}

// passed
verification def EveryDeclaredValueIsSent {
    subject it : Panel;
    objective { require constraint { eventually(it.level == 3) } }
}

// passed
verification def NoOtherValueIs {
    subject it : Panel;
    objective { require constraint { mustAlways(it.level <= 3) } }
}

// passed
verification def ASampleCanBeAWitness {
    subject it : Gauge;
    objective { require constraint { eventually(isStateActive(it.Mode.High)) } }
}

// inconclusive
verification def SamplesProveNothing {
    subject it : Gauge;
    objective { require constraint { mustAlways(it.share <= 1.0) } }
}

// passed
verification def InputsChange {
    subject it : Alarm;
    objective { require constraint { eventually(it.count == 2) } }
}

// passed
verification def AConstraintBoundsAnAttributeWithoutAValue {
    subject it : Alarm;
    objective { require constraint { mustAlways(it.count <= 2) } }
}

// passed; unreduced: inconclusive
verification def AQueueThatIsNotLookedAtIsEmptied {
    subject it : Chain;
    objective { require constraint { mustAlways(it.back.level < 3) } }
}

// failed; patient: passed
verification def TheFrontRunsAhead {
    subject it : Chain;
    objective { require constraint {
        mustAlways(it.front.level == it.back.level or it.front.level == (it.back.level + 1) % 3)
    } }
}

// inconclusive; patient: passed
verification def AFullQueueProvesNothing {
    subject it : Chain;
    objective { require constraint { mustAlways(it.front.level + it.back.level < 5) } }
}

// passed
verification def OneItemReachesBoth {
    subject it : Twins;
    objective { require constraint { eventually(it.wheels#(1).level == 2 and it.wheels#(2).level == 2) } }
}

// failed
verification def WhatTheModelSendsDoesNotComeFromOutside {
    subject it : Closed;
    objective { require constraint { eventually(isStateActive(it.Mode.Answered)) } }
}

// failed
verification def AnItemCanBeSentAhead {
    subject it : Opener;
    objective { require constraint { not it.wasEarly } }
}

// passed
verification def ANamedInstantIsAConstant {
    subject it : Timed;
    objective { require constraint { leadsTo(isStateActive(it.Mode.Open), isStateActive(it.Mode.Shut)) } }
}

// inconclusive
verification def ALoopWithinOneMoveIsCutOff {
    subject it : Poller;
    objective { require constraint { it.isDone or not it.isDone } }
}
