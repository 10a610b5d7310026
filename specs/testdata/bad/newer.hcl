format = 2
future {}
