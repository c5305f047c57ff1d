/*
 * The layout of a table file. Private to this folder.
 *
 *   +--------+---------+--------- .. ---------+-------+--------+-- .. --+------+--------+
 *   | "SDBT" | version | frames of rows       | index | filter |  more  | root | footer |
 *   +--------+---------+--------- .. ---------+-------+--------+-- .. --+------+--------+
 *
 * An index block has an entry for each block of rows, and the root has one for each index block. A
 * filter holds the partitions that start under the index block before it.
 *
 * A block that starts inside a range deletion restates it, with a boundary that changes nothing.
 *
 * A row with many elements ends its block, which holds the first of them. Frames of cells follow,
 * unlisted: their numbers are a byte that says whether another follows, and their text is a row in
 * the encoding of row/row_codec.h.
 *
 * The footer says what the file is, for when no manifest does. Its numbers are a varint storage id
 * and the summary, and its text, which ends the file, is its own offset as a u64. A file of format
 * 1 has none; format1.c describes its blocks.
 */
#ifndef SSTABLE_LAYOUT_H
#define SSTABLE_LAYOUT_H

#define SSTABLE_MAGIC "SDBT"

#endif
