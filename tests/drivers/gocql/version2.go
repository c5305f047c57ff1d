//go:build version2

package main

import gocql "github.com/apache/cassandra-gocql-driver/v2"

// What the program names of the driver. Version 2 speaks protocol v5.
type (
	session      = gocql.Session
	requestError = gocql.RequestError
	vector       = []float32
)

const loggedBatch = gocql.LoggedBatch

var newCluster = gocql.NewCluster
