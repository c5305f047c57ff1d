module readings

go 1.25.0

require (
	github.com/apache/cassandra-gocql-driver/v2 v2.1.2
	stationdb v0.0.0
)

require gopkg.in/inf.v0 v0.9.1 // indirect

replace stationdb => ../../integrations/go
