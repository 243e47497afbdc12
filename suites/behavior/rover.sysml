// Specialization, redefinition, a row of parts, a total that stays bound, and a unit of the model's own.
package Rovers {
    private import ScalarValues::*;
    private import NumericalFunctions::sum;
    private import ISQ::*;
    private import SI::*;
    private import MeasurementReferences::ConversionByConvention;

    attribute <leg> 'survey leg' : LengthUnit {
        :>> unitConversion : ConversionByConvention { :>> referenceUnit = m; :>> conversionFactor = 500; }
    }

    part def Tank { attribute fuel : MassValue := 5 [kg]; }

    part def Rover {
        attribute dry : MassValue default 100 [kg];
        attribute mass : MassValue = dry + tank.fuel + sum(wheels.mass);
        attribute legs : Integer := 0;
        attribute range : LengthValue := 0 [km];
        part tank : Tank;
        part wheels[4] {
            attribute mass : MassValue = 625 [g];
            attribute turns : Integer = legs;
        }
        perform action drive {
            while tank.fuel > 2000 [g] {
                assign tank.fuel := tank.fuel - 1 [kg];
                assign range := range + 1 [leg];
                assign legs := legs + 1;
            }
        }
    }

    part def LightRover :> Rover { attribute :>> dry = 70 [kg]; }

    part scout : LightRover;
}
