//go:build !version2

package main

import (
	"encoding/binary"

	"github.com/gocql/gocql"
)

// What the program names of the driver. Version 1 speaks protocol v4.
type (
	session      = gocql.Session
	requestError = gocql.RequestError
)

const loggedBatch = gocql.LoggedBatch

var newCluster = gocql.NewCluster

// Version 1 does not know vectors, so an application encodes them itself.
type vector []float32

func (floats vector) MarshalCQL(gocql.TypeInfo) ([]byte, error) {
	return binary.Append(nil, binary.BigEndian, []float32(floats))
}

func (floats *vector) UnmarshalCQL(_ gocql.TypeInfo, data []byte) error {
	*floats = make(vector, len(data)/4)
	_, err := binary.Decode(data, binary.BigEndian, []float32(*floats))
	return err
}
