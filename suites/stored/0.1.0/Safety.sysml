package Safety {
    private import Heating::Boiler;

    verification def CanHeat {
        subject boiler : Boiler;
        objective { require constraint { eventually(isStateActive(boiler.burner.Flame.Lit)) } }
    }

    verification def NeverBurnsDry {
        subject boiler : Boiler;
        objective {
            require constraint {
                mustAlways(isStateActive(boiler.burner.Flame.Cold) or isStateActive(boiler.pump.Motor.Turning))
            }
        }
    }
}
