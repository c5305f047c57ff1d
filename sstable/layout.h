/*
 * The layout of a table file. Private to this folder.
 *
 *   +--------+---------+--------- .. ---------+-------+--------+-- .. --+------+
 *   | "SDBT" | version | frames of rows       | index | filter |  more  | root |
 *   +--------+---------+--------- .. ---------+-------+--------+-- .. --+------+
 *
 * An index block has a row for each block of rows, and the root has one for each index block. Each
 * is at the position where its child starts, or at the partition's head if the partition starts
 * there too. A filter holds the partitions that start under the index block before it.
 *
 * A block that starts inside a range deletion restates it, with a boundary that changes nothing.
 */
#ifndef SSTABLE_LAYOUT_H
#define SSTABLE_LAYOUT_H

#define SSTABLE_MAGIC "SDBT"

/* The cells of an index row, from COLUMN_FIRST_USER on. Each value is a big-endian uint64. */
enum {
    INDEX_OFFSET,
    INDEX_LENGTH,
    INDEX_FILTER_LENGTH,
    INDEX_CELL_COUNT
};

#endif
