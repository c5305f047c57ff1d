/* The release. The package and the man page take it from `stationdb --version`. */
#ifndef BASE_VERSION_H
#define BASE_VERSION_H

#define STATIONDB_VERSION "0.1.0"

#endif
