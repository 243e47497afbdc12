// No run can perform a step any number of times.
package Mixing {
    action def Stir {
        action turn[0..*];
    }
}
