// Two parts of one definition hand a turn back and forth through their ports.
package Crossing {
    private import ScalarValues::*;
    private import SI::*;

    item def Turn;

    port def Handover {
        out item give : Turn;
        in item take : Turn;
    }

    part def Light {
        attribute cycles : Integer := 0;
        attribute greenTime : ISQ::DurationValue default 20 [s];
        attribute leads : Boolean default false;
        port peer : Handover;

        exhibit state cycle {
            entry; then dark;
            state dark;
            state red;
            state green { entry assign cycles := cycles + 1; }
            state amber;
            transition first dark if leads then green;
            transition first dark if not leads then red;
            transition first red accept Turn via peer then green;
            transition first green accept after greenTime then amber;
            transition first amber accept after 3 [s] do send new Turn() via peer then red;
        }
    }

    part def Junction {
        part north : Light { attribute :>> leads = true; }
        part east : Light { attribute :>> greenTime = 0.25 [min]; }
        connect north.peer to east.peer;
    }
}
