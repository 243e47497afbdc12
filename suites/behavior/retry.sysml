// Three tries over a link that loses one message in five.
package Radio {
    private import ScalarValues::*;
    private import Stochastic::*;

    action def Transmit {
        attribute tries : Integer := 0;
        attribute delivered : Boolean := false;

        first start;
        then merge again;
        then assign tries := tries + 1;
        then decide air;
        first air then arrive { @Probability { p = 0.8; } }
        first air then lost { @Probability { p = 0.2; } }
        action arrive assign delivered := true;
        decide lost;
            if tries < 3 then again;
            else done;
    }
}
