// Two tellers read the balance and write it back. Either deposit can be lost.
package Bank {
    private import ScalarValues::*;

    action def Deposit {
        inout account : Integer;
        in amount : Integer;
        first start;
        then assign account := account + amount;
    }

    action def Deposits {
        attribute balance : Integer := 100;

        first start;
        then fork open;
            then small;
            then large;
        action small : Deposit { inout account = balance; in amount = 10; }
        then close;
        action large : Deposit { inout account = balance; in amount = 20; }
        then close;
        join close;
        then done;
    }
}
