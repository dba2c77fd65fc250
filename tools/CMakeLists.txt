# trackctl and the simulators.
