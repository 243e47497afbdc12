// Typed actions inside a loop, with a flow from one to the next.
package Brewing {
    private import ScalarValues::*;

    action def Grind {
        in grams : Integer;
        out powder : Integer;
        assign powder := grams + 2;
    }

    action def Brew {
        in powder : Integer;
        in water : Integer default 2;
        out strength : Real;
        assign strength := powder / water;
    }

    action def MakeCoffee {
        attribute cups : Integer := 0;
        attribute beans : Integer := 100;
        attribute strengths : Real[0..*] ordered nonunique := ();

        first start;
        then while cups < 3 {
            action grind : Grind { in grams = 18 - 2 * cups; }
            then action brew : Brew;
            flow grind.powder to brew.powder;
            then assign beans := beans - grind.powder;
            then assign strengths := (strengths, brew.strength);
            then assign cups := cups + 1;
        }
        then done;
    }
}
