/* The kernels of vector.h, four numbers at a time. */
#include "base/vector.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <sys/param.h>

#define AVX2 __attribute__((target("avx2,fma")))

enum {
    /* What a 32-bit lane holds after a shift of up to seven. */
    MOST_NARROW_BITS = 25
};

AVX2 static inline __m256i load(const union number *numbers) {
    return _mm256_loadu_si256((const void *)numbers);
}

AVX2 static inline void store(union number *numbers, __m256i lanes) {
    _mm256_storeu_si256((void *)numbers, lanes);
}

AVX2 static inline __m256i repeat(uint64_t value) {
    return _mm256_set1_epi64x((int64_t)value);
}

/* Eight numbers take `width` bytes, so one shuffle and one set of shifts serve every eight. */
AVX2 static void unpack(const uint8_t *bits, unsigned width, struct vector_line line,
                        union number *numbers, size_t count) {
    if (width > MOST_NARROW_BITS) {
        vector_portable.unpack(bits, width, line, numbers, count);
        return;
    }

    /* The upper four are loaded from the byte that the fifth starts in. */
    int half_bytes = (int)width / 2;
    __m256i starts =
        _mm256_sub_epi32(_mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                            _mm256_set1_epi32((int)width)),
                         _mm256_set_m128i(_mm_set1_epi32(8 * half_bytes), _mm_setzero_si128()));
    __m256i shuffle = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);

    __m256i stride = repeat(4 * line.step);
    __m256i offsets = _mm256_add_epi64(
        repeat(line.base), _mm256_setr_epi64x(0, (int64_t)line.step, (int64_t)(2 * line.step),
                                              (int64_t)(3 * line.step)));
    for (size_t index = 0; index < count; index += VECTOR_LANES, bits += width) {
        __m256i lanes = _mm256_loadu2_m128i((const void *)(bits + half_bytes), (const void *)bits);
        lanes =
            _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(lanes, shuffle), shifts), mask);
        store(numbers + index,
              _mm256_add_epi64(offsets, _mm256_cvtepu32_epi64(_mm256_castsi256_si128(lanes))));
        offsets = _mm256_add_epi64(offsets, stride);
        store(numbers + index + 4,
              _mm256_add_epi64(offsets, _mm256_cvtepu32_epi64(_mm256_extracti128_si256(lanes, 1))));
        offsets = _mm256_add_epi64(offsets, stride);
    }
}

/*
 * Adding an integer to the bits of 1.5 * 2^52 converts it. A product by the reciprocal, corrected
 * by its remainder, is the correctly rounded quotient (Brisebarre, Muller and Raina, 2004).
 */
AVX2 static void scale(union number *numbers, size_t count, double divisor) {
    __m256d magic = _mm256_set1_pd(0x1.8p52);
    __m256d divisors = _mm256_set1_pd(divisor);
    __m256d reciprocal = _mm256_set1_pd(1 / divisor);
    for (size_t index = 0; index < count; index += 4) {
        __m256i biased = _mm256_add_epi64(load(numbers + index), _mm256_castpd_si256(magic));
        __m256d whole = _mm256_sub_pd(_mm256_castsi256_pd(biased), magic);
        __m256d rough = _mm256_mul_pd(whole, reciprocal);
        __m256d remainder = _mm256_fnmadd_pd(rough, divisors, whole);
        store(numbers + index, _mm256_castpd_si256(_mm256_fmadd_pd(remainder, reciprocal, rough)));
    }
}

AVX2 static inline __m256i load_ranks(const union number *numbers, bool are_real) {
    __m256i bits = load(numbers);
    if (!are_real) {
        return bits;
    }

    __m256d reals = _mm256_castsi256_pd(bits);
    __m256i is_nan = _mm256_castpd_si256(_mm256_cmp_pd(reals, reals, _CMP_UNORD_Q));
    __m256i is_negative = _mm256_cmpgt_epi64(_mm256_setzero_si256(), bits);
    __m256i ranks = _mm256_xor_si256(bits, _mm256_srli_epi64(is_negative, 1));
    return _mm256_blendv_epi8(ranks, repeat(INT64_MAX), is_nan);
}

AVX2 static void select_range(const union number *numbers, size_t count, bool are_real,
                              struct rank_range range, uint64_t *selected) {
    __m256i lowest = _mm256_set1_epi64x(range.lowest);
    __m256i highest = _mm256_set1_epi64x(range.highest);
    for (size_t first = 0; first < count; first += 64) {
        uint64_t outside = 0;
        for (size_t bit = 0; bit < MIN(count - first, 64); bit += 4) {
            __m256i ranks = load_ranks(numbers + first + bit, are_real);
            __m256i misses = _mm256_or_si256(_mm256_cmpgt_epi64(lowest, ranks),
                                             _mm256_cmpgt_epi64(ranks, highest));
            outside |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(misses)) << bit;
        }
        selected[first / 64] &= ~outside;
    }
}

/* All ones in the lanes of the selected among four numbers. The bitmap is little-endian here. */
AVX2 static inline __m256i load_selection(const uint64_t *selected, size_t index) {
    __m256i lane_bits =
        index % 8 == 0 ? _mm256_setr_epi64x(1, 2, 4, 8) : _mm256_setr_epi64x(16, 32, 64, 128);
    __m256i byte = _mm256_set1_epi8(((const char *)selected)[index / 8]);
    return _mm256_cmpeq_epi64(_mm256_and_si256(byte, lane_bits), lane_bits);
}

AVX2 static struct rank_range extremes(const union number *numbers, size_t count, bool are_real,
                                       const uint64_t *selected) {
    __m256i lowest = _mm256_set1_epi64x(INT64_MAX);
    __m256i highest = _mm256_set1_epi64x(INT64_MIN);
    for (size_t index = 0; index < count; index += 4) {
        __m256i ranks = load_ranks(numbers + index, are_real);
        __m256i counts = load_selection(selected, index);
        lowest = _mm256_blendv_epi8(lowest, ranks,
                                    _mm256_and_si256(counts, _mm256_cmpgt_epi64(lowest, ranks)));
        highest = _mm256_blendv_epi8(highest, ranks,
                                     _mm256_and_si256(counts, _mm256_cmpgt_epi64(ranks, highest)));
    }

    union number lanes[8];
    store(lanes, lowest);
    store(lanes + 4, highest);
    struct rank_range range = RANK_RANGE_EMPTY;
    for (size_t lane = 0; lane < 4; lane++) {
        range.lowest = MIN(range.lowest, lanes[lane].integer);
        range.highest = MAX(range.highest, lanes[4 + lane].integer);
    }
    return range;
}

struct real_lanes {
    __m256d high;
    __m256d low;
};

AVX2 static inline void add_lanes(struct real_lanes *sum, __m256d reals) {
    __m256d high = _mm256_add_pd(sum->high, reals);
    __m256d taken = _mm256_sub_pd(high, sum->high);
    __m256d error = _mm256_add_pd(_mm256_sub_pd(sum->high, _mm256_sub_pd(high, taken)),
                                  _mm256_sub_pd(reals, taken));
    *sum = (struct real_lanes){high, _mm256_add_pd(sum->low, error)};
}

AVX2 static inline __m256i load_selected(const union number *numbers, const uint64_t *selected,
                                         size_t index) {
    return _mm256_and_si256(load(numbers + index), load_selection(selected, index));
}

AVX2 static struct real_sum sum_reals(const union number *numbers, size_t count,
                                      const uint64_t *selected) {
    struct real_lanes even = {_mm256_setzero_pd(), _mm256_setzero_pd()};
    struct real_lanes odd = even;
    for (size_t index = 0; index < count; index += VECTOR_LANES) {
        add_lanes(&even, _mm256_castsi256_pd(load_selected(numbers, selected, index)));
        add_lanes(&odd, _mm256_castsi256_pd(load_selected(numbers, selected, index + 4)));
    }
    add_lanes(&even, odd.high);

    union number lanes[8];
    store(lanes, _mm256_castpd_si256(even.high));
    store(lanes + 4, _mm256_castpd_si256(_mm256_add_pd(even.low, odd.low)));
    struct real_sum sum = {0, 0};
    for (size_t lane = 0; lane < 4; lane++) {
        real_sum_join(&sum, (struct real_sum){lanes[lane].real, lanes[4 + lane].real});
    }
    return sum;
}

/* Each half of a number is summed apart, so nothing overflows. A negative one counts 2^64 over. */
AVX2 static struct integer_sum sum_integers(const union number *numbers, size_t count,
                                            const uint64_t *selected) {
    __m256i lows = _mm256_setzero_si256();
    __m256i highs = lows;
    __m256i negatives = lows;
    for (size_t index = 0; index < count; index += 4) {
        __m256i integers = load_selected(numbers, selected, index);
        lows = _mm256_add_epi64(lows, _mm256_and_si256(integers, repeat(UINT32_MAX)));
        highs = _mm256_add_epi64(highs, _mm256_srli_epi64(integers, 32));
        negatives = _mm256_add_epi64(negatives, _mm256_srli_epi64(integers, 63));
    }

    union number lanes[12];
    store(lanes, lows);
    store(lanes + 4, highs);
    store(lanes + 8, negatives);
    struct integer_sum sum = {0, 0};
    for (size_t lane = 0; lane < 4; lane++) {
        integer_sum_add(&sum, lanes[lane].integer + ((__int128)lanes[4 + lane].integer << 32) -
                                  ((__int128)lanes[8 + lane].integer << 64));
    }
    return sum;
}

const struct vector_kernels vector_avx2 = {
    "AVX2", unpack, scale, select_range, extremes, sum_reals, sum_integers,
};

#endif
