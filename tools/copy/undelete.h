/*
 * Brings back what a target has lost to deletions. A copy with the old write times cannot, since a
 * deletion hides all that is older, so the cells get a new one.
 */
#ifndef TOOLS_COPY_UNDELETE_H
#define TOOLS_COPY_UNDELETE_H

#include "tools/copy/row_writer.h"

/*
 * Cuts the page down to the rows and columns that have no value on the target, writes those, and
 * reads them back. A write time from before the target is read lets its own clients' writes win.
 */
enum status undelete_page(const struct row_source *target, struct row_writer *writer,
                          int64_t write_time, struct row_page *page, struct error *error);

#endif
