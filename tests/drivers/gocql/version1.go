//go:build !version2

package main

import "github.com/gocql/gocql"

// What the program names of the driver. Version 1 speaks protocol v4.
type (
	session      = gocql.Session
	requestError = gocql.RequestError
)

const loggedBatch = gocql.LoggedBatch

var newCluster = gocql.NewCluster
