// Translated from UML by pipeline (c62a982b).
package Cost {
    private import ScalarValues::*;

    action def Cost {
        doc /* What so many units of gas cost, in cents. */
        in units : Integer;
        out cents : Integer;

        first start;
        then action tariff { out result : Integer = 12; }
        then action price {
            in x : Integer = units;
            in y : Integer;
            out result : Integer = x * y;
            assign cents := result;
        }

        flow tariff.result to price.y;
    }
}
