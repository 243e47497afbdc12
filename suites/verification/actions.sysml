// `if`, loops, calculations, operators and `do` actions.
private import ScalarValues::*;

calc def clamp {
    in value : Integer;
    in most : Integer;
    return : Integer = if value > most ? most else value;
}

calc def factorial {
    in n : Integer;
    return : Integer = if n <= 1 ? 1 else n * factorial(n - 1);
}

item def Go;
item def Note;
port def Button { in item go : Go; }
port def Speaker { out item note : Note; }

part def Adder {
    port button : Button;
    attribute sum : Integer := 0;
    attribute halvings : Integer := 0;
    attribute odd : Boolean := false;
    exhibit state Mode {
        entry; then Idle;
        state Idle;
        state Summed;
        state Halved;
        transition first Idle accept Go via button
            do action {
                for i in 1..5 { assign sum := sum + i; }
                then if sum % 2 == 1 { assign odd := true; } else { assign odd := false; }
            } then Summed;
        transition first Summed accept Go via button
            do action {
                while sum > 1 { assign sum := sum / 2; then assign halvings := halvings + 1; }
            } then Halved;
    }
}

part def Calculator {
    port button : Button;
    attribute n : Integer := 0;
    attribute product : Integer = factorial(n);
    exhibit state Mode {
        entry; then Counting;
        state Counting;
        transition first Counting accept Go via button do assign n := clamp(n + 2, 5) then Counting;
    }
}

part def Chime {
    port speaker : Speaker;
    attribute order : Integer := 0;
    exhibit state Mode {
        entry; then Silent;
        state Silent;
        state Ringing {
            entry assign order := order * 10 + 1;
            do action { assign order := order * 10 + 2; then send new Note() via speaker; }
        }
        transition first Silent then Ringing;
    }
}

// passed in 1
verification def ForSumsAndIfBranches {
    subject adder : Adder;
    objective { require constraint { eventually(adder.sum == 15 and adder.odd) } }
}

// failed in 1
verification def SumIsNeverOdd {
    subject adder : Adder;
    objective { require constraint { mustAlways(not adder.odd) } }
}

// passed
verification def WhileRunsWithinOneStep {
    subject adder : Adder;
    objective { require constraint { mustAlways(adder.halvings == 0 or adder.halvings == 3) } }
}

// failed
verification def WhileStopsHalfway {
    subject adder : Adder;
    objective { require constraint { eventually(adder.halvings == 2) } }
}

// passed in 3
verification def CalculationsRecurse {
    subject calculator : Calculator;
    objective { require constraint { eventually(calculator.product == 120) } }
}

// failed
verification def ClampIsExceeded {
    subject calculator : Calculator;
    objective { require constraint { eventually(calculator.n > 5) } }
}

// passed
verification def OperatorsAgree {
    subject c : Calculator;
    objective { require constraint { 
        mustAlways((c.n ** 2 == c.n * c.n) and (c.n > 4 implies c.n ^ 1 == 5) and (c.n % 2 == 0 xor c.n === 5)
            and -c.n <= +c.n and (c.n ?? 7) !== 7 and (c.n < 9 & (c.n >= 0 | false)))
    } }
}

// failed in 3
verification def RemainderIsAlwaysZero {
    subject c : Calculator;
    objective { require constraint { mustAlways(c.n % 2 == 0) } }
}

// passed in 1
verification def DoFollowsEntry {
    subject chime : Chime;
    objective { require constraint { eventually(chime.order == 12) } }
}

// failed
verification def DoRepeats {
    subject chime : Chime;
    objective { require constraint { eventually(chime.order == 122) } }
}
