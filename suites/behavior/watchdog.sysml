// A timeout terminates the work at the very instant at which a block arrives.
package Supervision {
    private import ScalarValues::*;
    private import SI::*;

    action def Download {
        attribute blocks : Integer := 0;
        attribute timedOut : Boolean := false;
        attribute closed : Boolean := false;

        first start;
        then action guarded {
            action fetch {
                while blocks < 10 {
                    accept after 2 [s];
                    then assign blocks := blocks + 1;
                }
            }
            action timer accept after 6 [s];
            then assign timedOut := true;
            then terminate;
        }
        then assign closed := true;
    }
}
