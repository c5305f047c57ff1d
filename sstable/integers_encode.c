/* Chooses each group's trend and width; see integers.h. */
#include "sstable/dictionary.h"
#include "sstable/integers.h"

enum {
    /* Narrower series gain too little from a dictionary to pay for trying one. */
    DICTIONARY_LEAST_BITS = 7,
    /* A quick encoder keeps a trend for this many groups, unless it stops fitting. */
    GROUPS_PER_CHOICE = 8,
    GROUP_MAX_BYTES = 2 + 2 * VARINT_MAX_BYTES + GROUP_COUNT * (9 + VARINT_MAX_BYTES) + 8,
};

/* How the residues from `lowest` on would be stored, and what that costs. */
struct fit {
    int64_t lowest;
    unsigned width;
    size_t cost_bits;
};

struct candidate {
    enum trend trend;
    uint64_t step;
    struct fit fit;
    int64_t residues[GROUP_COUNT]; /* Before `lowest` is taken off. */
};

static unsigned bit_width(uint64_t value) {
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
}

static unsigned code_of_width(unsigned width) {
    if (width > VECTOR_MOST_SHIFTED_BITS) {
        return LAST_WIDTH_CODE;
    }
    return width <= LAST_EXACT_WIDTH ? width
                                     : LAST_EXACT_WIDTH + howmany(width - LAST_EXACT_WIDTH, 3);
}

static size_t cost_bits(size_t count, unsigned width) {
    return count * width_of_code(code_of_width(width));
}

/* Tries every width for a window that starts at the anchor, or has it in the middle. */
static void try_window(const int64_t *residues, size_t count, int64_t anchor, bool is_centred,
                       struct fit *best) {
    uint8_t counts[65] = {0};
    for (size_t index = 0; index < count; index++) {
        uint64_t distance = (uint64_t)residues[index] - (uint64_t)anchor;
        counts[bit_width(is_centred ? zigzag_encode(distance) : distance)]++;
    }

    /* An exception costs a byte for its position, and one for every seven bits of its excess. */
    size_t exception_count = 0;
    size_t excess_bits = 0;
    for (unsigned width = 64; width-- > 0 && exception_count <= count / 2;) {
        exception_count += counts[width + 1];
        excess_bits += exception_count;
        size_t bits = cost_bits(count, width) + 8 + exception_count * 15 + excess_bits * 8 / 7;
        if (bits < best->cost_bits && exception_count <= count / 2) {
            uint64_t half = is_centred && width > 0 ? UINT64_C(1) << (width - 1) : 0;
            *best = (struct fit){(int64_t)((uint64_t)anchor - half), width, bits};
        }
    }
}

static int64_t median_of_three(int64_t first, int64_t second, int64_t third) {
    return MAX(MIN(first, second), MIN(MAX(first, second), third));
}

static int64_t rough_median(const int64_t *residues, size_t count) {
    int64_t medians[3];
    for (size_t part = 0; part < 3; part++) {
        medians[part] = median_of_three(residues[count * (2 * part + 1) / 18],
                                        residues[count * (2 * part + 7) / 18],
                                        residues[count * (2 * part + 13) / 18]);
    }
    return median_of_three(medians[0], medians[1], medians[2]);
}

/* Of the residues that the fit holds without an exception. */
static int64_t mean_inside(const int64_t *residues, size_t count, struct fit fit) {
    uint64_t sum = 0;
    uint64_t inside_count = 0;
    for (size_t index = 0; index < count; index++) {
        uint64_t offset = (uint64_t)residues[index] - (uint64_t)fit.lowest;
        bool is_inside = offset >> fit.width == 0;
        sum += is_inside ? offset : 0;
        inside_count += is_inside;
    }
    return (int64_t)((uint64_t)fit.lowest + (sum + inside_count) / MAX(inside_count, 1));
}

static struct fit fit_residues(const int64_t *residues, size_t count, enum effort effort) {
    int64_t lowest = residues[0];
    int64_t highest = residues[0];
    for (size_t index = 1; index < count; index++) {
        lowest = MIN(lowest, residues[index]);
        highest = MAX(highest, residues[index]);
    }

    unsigned width = bit_width((uint64_t)highest - (uint64_t)lowest);
    struct fit best = {lowest, width, cost_bits(count, width)};
    if (width > 0) {
        try_window(residues, count, rough_median(residues, count), true, &best);
    }
    if (effort == EFFORT_THOROUGH && best.width > 1 && best.width <= VECTOR_MOST_SHIFTED_BITS) {
        try_window(residues, count, mean_inside(residues, count, best), true, &best);
        try_window(residues, count, lowest, false, &best);
    }
    return best;
}

/* Rounded, so that times which jitter around a steady rate give exactly that rate. */
static uint64_t mean_step(const uint64_t *values, size_t count) {
    int64_t rise = (int64_t)(values[count - 1] - values[0]);
    int64_t steps = (int64_t)count - 1;
    return (uint64_t)(rise / steps) + (uint64_t)(2 * (rise % steps) / steps);
}

static void try_trend(const uint64_t *values, size_t count, enum trend trend, enum effort effort,
                      struct candidate *candidate) {
    int64_t *residues = candidate->residues;
    candidate->trend = trend;
    candidate->step = trend == TREND_LINE ? mean_step(values, count) : 0;
    if (trend == TREND_WALK) {
        for (size_t index = 1; index < count; index++) {
            residues[index] = (int64_t)(values[index] - values[index - 1]);
        }
        residues[0] = residues[1]; /* The base is chosen to suit. */
    } else {
        for (size_t index = 0; index < count; index++) {
            residues[index] = (int64_t)(values[index] - candidate->step * index);
        }
    }

    candidate->fit = fit_residues(residues, count, effort);
    candidate->fit.cost_bits += trend == TREND_FLAT ? 0 : 16;
}

struct encoder {
    enum effort effort;
    struct vector_line last;
    enum trend chosen_trend;
    size_t chosen_cost_bits;
    struct candidate candidates[2];
};

static const struct candidate *choose(struct encoder *encoder, const uint64_t *values, size_t count,
                                      bool may_keep_trend) {
    struct candidate *best = &encoder->candidates[0];
    enum trend first = count < 3 ? TREND_FLAT : encoder->chosen_trend;
    try_trend(values, count, first, encoder->effort, best);
    if (count < 3 || best->fit.cost_bits == 0 ||
        (may_keep_trend && best->fit.cost_bits <= encoder->chosen_cost_bits + count)) {
        return best;
    }

    for (enum trend trend = TREND_FLAT; trend < TREND_COUNT; trend++) {
        struct candidate *other = &encoder->candidates[best == encoder->candidates];
        if (trend != first) {
            try_trend(values, count, trend, encoder->effort, other);
            best = other->fit.cost_bits < best->fit.cost_bits ? other : best;
        }
    }
    encoder->chosen_trend = best->trend;
    encoder->chosen_cost_bits = best->fit.cost_bits;
    return best;
}

/* Also says whether any residue was too wide. */
static uint8_t *pack(uint8_t *target, const struct candidate *candidate, size_t count,
                     unsigned width, bool *has_exceptions_out) {
    uint64_t mask = width == 0 ? 0 : UINT64_MAX >> (64 - width);
    uint64_t excess = 0;
    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t index = 0; index < count; index++) {
        uint64_t residue = (uint64_t)candidate->residues[index] - (uint64_t)candidate->fit.lowest;
        excess |= residue & ~mask;
        pending |= (residue & mask) << pending_bits;
        pending_bits += width;
        store_u64(target, __builtin_bswap64(pending));
        target += pending_bits / 8;
        pending = width == 64 ? 0 : pending >> (pending_bits & ~7U);
        pending_bits %= 8;
    }
    *has_exceptions_out = excess != 0;
    return target + (pending_bits > 0);
}

static uint8_t *store_exceptions(uint8_t *target, const struct candidate *candidate, size_t count,
                                 unsigned width) {
    uint8_t *exception_count = target++;
    *exception_count = 0;
    for (size_t index = 0; index < count; index++) {
        uint64_t residue = (uint64_t)candidate->residues[index] - (uint64_t)candidate->fit.lowest;
        if (residue >> width != 0) {
            *target++ = (uint8_t)index;
            target = store_varint(target, zigzag_encode((uint64_t)((int64_t)residue >> width)));
            ++*exception_count;
        }
    }
    return target;
}

static uint8_t *store_group(uint8_t *target, struct encoder *encoder,
                            const struct candidate *candidate, uint64_t first_value, size_t count) {
    struct vector_line line = {(uint64_t)candidate->fit.lowest, candidate->step};
    if (candidate->trend == TREND_WALK) {
        line = (struct vector_line){first_value - (uint64_t)candidate->residues[0], line.base};
    }

    uint8_t *form = target++;
    struct vector_line last = encoder->last;
    target = store_varint(target, zigzag_encode(line.base - last.base - GROUP_COUNT * last.step));
    if (candidate->trend != TREND_FLAT) {
        target = store_varint(target, zigzag_encode(line.step - last.step));
    }
    encoder->last = line;

    unsigned code = code_of_width(candidate->fit.width);
    bool has_exceptions;
    target = pack(target, candidate, count, width_of_code(code), &has_exceptions);
    *form = (uint8_t)((code * 2 + has_exceptions) * TREND_COUNT + candidate->trend);
    return has_exceptions ? store_exceptions(target, candidate, count, width_of_code(code))
                          : target;
}

static void encode_groups(struct buffer *target, const uint64_t *values, size_t count,
                          enum effort effort) {
    struct encoder encoder;
    encoder.effort = effort;
    encoder.last = (struct vector_line){0, 0};
    encoder.chosen_trend = TREND_FLAT;
    encoder.chosen_cost_bits = 0;

    for (size_t group = 0; group * GROUP_COUNT < count; group++, values += GROUP_COUNT) {
        uint8_t *room = buffer_reserve(target, GROUP_MAX_BYTES);
        if (room == NULL) {
            return;
        }

        size_t size = MIN(count - group * GROUP_COUNT, (size_t)GROUP_COUNT);
        bool may_keep_trend = effort == EFFORT_QUICK && group % GROUPS_PER_CHOICE != 0;
        const struct candidate *chosen = choose(&encoder, values, size, may_keep_trend);
        target->length += (size_t)(store_group(room, &encoder, chosen, values[0], size) - room);
    }
}

/* Replaces what lies in the target from `start` on, if it is smaller. */
static void try_dictionary(struct buffer *target, size_t start, uint64_t *values, size_t count,
                           enum effort effort) {
    struct dictionary dictionary;
    dictionary_start(&dictionary, count);
    for (size_t index = 0; index < count; index++) {
        if (!dictionary_find_or_add(&dictionary, values[index], &values[index])) {
            return;
        }
    }
    if (dictionary.count * 64 + count * bit_width(dictionary.count - 1) >=
        (target->length - start) * 8) {
        return;
    }

    target->length = start;
    buffer_append_u8(target, INTEGERS_DICTIONARY);
    buffer_append_u8(target, (uint8_t)dictionary.count);
    for (size_t entry = 0; entry < dictionary.count; entry++) {
        buffer_append_u64(target, dictionary.keys[entry]);
    }
    encode_groups(target, values, count, effort);
}

void integers_encode(struct buffer *target, uint64_t *values, size_t count, enum effort effort) {
    if (count == 0) {
        return;
    }
    if (memcmp(values, values + 1, (count - 1) * sizeof(*values)) == 0) {
        buffer_append_u8(target, INTEGERS_CONSTANT);
        buffer_append_varint(target, values[0]);
        return;
    }

    size_t start = target->length;
    buffer_append_u8(target, INTEGERS_GROUPS);
    encode_groups(target, values, count, effort);
    if ((target->length - start) * 8 >= count * DICTIONARY_LEAST_BITS) {
        try_dictionary(target, start, values, count, effort);
    }
}
