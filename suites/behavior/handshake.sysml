// Each side waits for the other to speak first.
package Protocol {
    item def Hello;

    part def Side {
        port line;
        perform action greet {
            accept Hello via line;
            then send new Hello() via line;
        }
    }

    part def Pair {
        part left : Side;
        part right : Side;
        connect left.line to right.line;
    }
}
