// A value, not a message, passes through two connected ports, and a reference reaches back to its source.
package Sensing {
    private import ScalarValues::*;
    private import SI::*;

    port def Reading { out attribute pressure : Integer; }

    part def Gauge {
        attribute raw : Integer := 0;
        port output : Reading { out attribute :>> pressure = 3 * raw; }
        perform action sample {
            for step in 1..3 { accept after 1 [s]; then assign raw := step; }
        }
    }

    part def Monitor {
        attribute peak : Integer := 0;
        ref part source : Gauge;
        port input : ~Reading;
        exhibit state watch {
            entry; then calm;
            state calm;
            accept when input.pressure > 8 do assign peak := 3 * source.raw then alarmed;
            state alarmed;
        }
    }

    part def Rig {
        part gauge : Gauge;
        part monitor : Monitor { ref part :>> source = gauge; }
        connect gauge.output to monitor.input;
    }
}
