// The constraint is violated only if the inlet opens before the outlet.
package Tanks {
    private import ScalarValues::*;

    constraint def AtMost {
        in value : Integer;
        in limit : Integer;
        value <= limit
    }

    part def Tank {
        attribute level : Integer := 6;
        assert constraint safe : AtMost { in value = level; in limit = 10; }
        perform action fill { assign level := level + 5; }
        perform action drain { assign level := level - 4; }
    }
}
