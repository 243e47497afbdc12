// Recursion in calculations and in actions, collections, strings, enumerations and structured values.
package Sums {
    private import ScalarValues::*;
    private import ControlFunctions::*;
    private import StringFunctions::Substring;
    private import IntegerFunctions::ToString;
    private import RealFunctions::sqrt;

    enum def Grade { low; high; }

    attribute def Point {
        attribute x : Real default 0.0;
        attribute y : Real default 4.0;
        attribute length : Real = sqrt(x ** 2 + y ** 2);
    }

    calc def Factorial {
        in n : Integer;
        return : Integer = if n <= 1 ? 1 else n * Factorial(n - 1);
    }

    calc def Divisor {
        in a : Integer;
        in b : Integer;
        attribute x : Integer := a;
        attribute y : Integer := b;
        while y != 0 {
            attribute rest : Integer := x % y;
            assign x := y;
            then assign y := rest;
        }
        x
    }

    action def Hanoi {
        in discs : Integer;
        out moves : Integer := 0;
        if discs > 0 {
            action away : Hanoi { in discs = Hanoi::discs - 1; }
            then action back : Hanoi { in discs = Hanoi::discs - 1; }
            then assign moves := away.moves + 1 + back.moves;
        }
    }

    action def Evaluate {
        out large : Integer = Factorial(25);
        out divisor : Integer = Divisor(b = 18, a = 48);
        out squares : Integer[*] = (1..5)->select { in n; n % 2 == 0 }->collect { in n; n * n };
        out product : Integer = (1..5)->reduce RealFunctions::'*';
        out label : String = Substring("abc", 1, 2) + "-" + ToString(3);
        out grade : Grade = if divisor > 5 ? Grade::high else Grade::low;
        out moves : Integer = tower.moves;
        attribute position : Point { :>> x = 3.0; }

        action tower : Hanoi { in discs = 3; }
    }
}
