"""Sends stationdb and Cassandra the same generated statements, and compares their answers."""
