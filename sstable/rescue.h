/* Copies the rows that can still be read from a damaged table file into a new one. */
#ifndef SSTABLE_RESCUE_H
#define SSTABLE_RESCUE_H

#include "sstable/writer.h"

/*
 * The new file takes the old one's run and window. If nothing could be read there is none, and the
 * summary's `file_bytes` is 0. A range deletion is kept only as far as sound blocks vouch for it.
 */
enum status sstable_rescue(const struct sstable_summary *damaged,
                           struct sstable_writer_options output,
                           struct sstable_summary *summary_out, struct error *error);

#endif
