/* The other way of type_append_option, for a type that goes by its Java class. */
#ifndef TYPES_TYPE_CLASS_H
#define TYPES_TYPE_CLASS_H

#include "types/type.h"

/* It lies in the arena, and counts as frozen. NULL if it is unknown, or there is no memory. */
const struct type *type_from_class(struct arena *arena, const char *class_name);

#endif
