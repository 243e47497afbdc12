package Spare { private import ScalarValues::*; attribute water : Units::Litres; }
