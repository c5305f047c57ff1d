// A charging network's meter readings, through gocql. test_programs.py runs it.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	readingCount = 250
	insert       = `INSERT INTO readings (station, day, taken_at, energy, tags, phases, place)
		VALUES (?, ?, ?, ?, ?, ?, ?)`
	since = `SELECT taken_at, energy, tags, phases, place FROM readings
		WHERE station = ? AND day = ? AND taken_at >= ?`
)

var day = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

type location struct {
	Site string `cql:"site"`
	Bay  int    `cql:"bay"`
}

type reading struct {
	takenAt time.Time
	energy  float64
	tags    []string
	phases  map[string]int
	place   location
}

func readingAt(minute int) reading {
	return reading{
		takenAt: day.Add(time.Duration(minute) * time.Minute),
		energy:  float64(minute) / 2,
		tags:    []string{"ac", "público"},
		phases:  map[string]int{"L1": minute},
		place:   location{"depot", minute % 4},
	}
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func expect[T any](found, wanted T) {
	if !reflect.DeepEqual(found, wanted) {
		log.Panicf("found %v, wanted %v", found, wanted)
	}
}

func connect(host string, port int, keyspace string) *session {
	cluster := newCluster(host)
	cluster.Port = port
	cluster.Keyspace = keyspace
	db, err := cluster.CreateSession()
	must(err)
	return db
}

func createSchema(host string, port int, keyspace string) *session {
	admin := connect(host, port, "")
	defer admin.Close()
	must(admin.Query("CREATE KEYSPACE " + keyspace +
		" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}").Exec())

	db := connect(host, port, keyspace)
	schema, err := os.ReadFile("schema.cql")
	must(err)
	for statement := range strings.SplitSeq(strings.TrimSpace(string(schema)), "\n\n") {
		must(db.Query(statement).Exec())
	}
	return db
}

func checkMetadata(db *session, keyspace string) {
	metadata, err := db.KeyspaceMetadata(keyspace)
	must(err)
	expect(metadata.StrategyClass, "org.apache.cassandra.locator.SimpleStrategy")
	expect(metadata.UserTypes["location"].FieldNames, []string{"site", "bay"})

	table := metadata.Tables["readings"]
	expect(len(table.Columns), 7)
	expect(table.PartitionKey[0].Name+" "+table.PartitionKey[1].Name, "station day")
	expect(table.ClusteringColumns[0].ClusteringOrder, "desc")
}

func valuesAt(minute int) []any {
	row := readingAt(minute)
	return []any{"CS-1", day, row.takenAt, row.energy, row.tags, row.phases, row.place}
}

func writeReadings(db *session) {
	var writers sync.WaitGroup
	for minute := range readingCount {
		writers.Go(func() { must(db.Query(insert, valuesAt(minute)...).Exec()) })
	}
	writers.Wait()
}

// Reads from minute 10 on, newest first, and returns the size of each page.
func checkReadings(db *session, newestMinute int) (pageSizes []int) {
	minute := newestMinute
	var state []byte
	for more := true; more; more = len(state) > 0 {
		query := db.Query(since, "CS-1", day, readingAt(10).takenAt)
		page := query.PageSize(100).PageState(state).Iter()
		pageSizes = append(pageSizes, page.NumRows())
		state = page.PageState()

		var row reading
		for page.Scan(&row.takenAt, &row.energy, &row.tags, &row.phases, &row.place) {
			expect(row, readingAt(minute))
			minute--
		}
		must(page.Close())
	}
	expect(minute, 9)
	return pageSizes
}

func checkBatchAndCondition(db *session) {
	batch := db.NewBatch(loggedBatch)
	batch.Query(insert, valuesAt(readingCount)...)
	batch.Query("INSERT INTO stations (id, owner) VALUES (?, ?)", "CS-1", "north")
	must(db.ExecuteBatch(batch))

	var id, owner string
	claim := "INSERT INTO stations (id, owner) VALUES (?, 'south') IF NOT EXISTS"
	applied, err := db.Query(claim, "CS-1").ScanCAS(&id, &owner)
	must(err)
	expect([]any{applied, id, owner}, []any{false, "CS-1", "north"})

	applied, err = db.Query(claim, "CS-2").ScanCAS(&id, &owner)
	must(err)
	expect(applied, true)
}

func checkJSONAndVectors(db *session) {
	document := `{"camera": "a", "heat": [20.5, -1.0, 0.25]}`
	must(db.Query("INSERT INTO frames JSON ?", document).Exec())
	var heat vector
	must(db.Query("SELECT heat FROM frames WHERE camera = 'a'").Scan(&heat))
	expect(heat, vector{20.5, -1, 0.25})

	must(db.Query("INSERT INTO frames (camera, heat) VALUES ('b', ?)", heat).Exec())
	var found string
	must(db.Query("SELECT JSON * FROM frames WHERE camera = 'b'").Scan(&found))
	expect(found, strings.Replace(document, `"a"`, `"b"`, 1))
}

func checkRefusal(db *session) {
	var refusal requestError
	err := db.Query("SELECT * FROM readings WHERE energy > ?", 1.0).Exec()
	expect(errors.As(err, &refusal), true)
	expect(refusal.Code(), 0x2200)
	expect(strings.Contains(refusal.Message(), "ALLOW FILTERING"), true)
}

func awaitRestart(db *session) {
	fmt.Println("restart")
	_, err := bufio.NewReader(os.Stdin).ReadString('\n')
	must(err)
	for db.Query("SELECT key FROM system.local").Exec() != nil {
		time.Sleep(100 * time.Millisecond)
	}
}

func main() {
	host, keyspace := os.Args[1], os.Args[3]
	port, err := strconv.Atoi(os.Args[2])
	must(err)

	db := createSchema(host, port, keyspace)
	defer db.Close()
	writeReadings(db)
	expect(checkReadings(db, readingCount-1), []int{100, 100, 40})
	checkBatchAndCondition(db)
	checkJSONAndVectors(db)
	checkRefusal(db)

	awaitRestart(db)
	must(db.Query(insert, valuesAt(readingCount+1)...).Exec())
	expect(checkReadings(db, readingCount+1), []int{100, 100, 42})
	checkMetadata(db, keyspace)
	fmt.Println("done")
}
