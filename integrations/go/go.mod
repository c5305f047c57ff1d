module stationdb

go 1.21
