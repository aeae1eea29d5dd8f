/* Loads and stores of a thread's run, in the caller's own types and strides. */
#ifndef BSW_CUDA_ACCESS_CUH
#define BSW_CUDA_ACCESS_CUH

#include "cuda/grid.cuh"

namespace {

DEVICE int64_t first_index(const Operand &operand, const Run &run) {
    const int64_t in_plane =
        run.sequence * operand.sequence_stride + run.step * operand.step_stride;
    return operand.plane_stride ? in_plane + run.plane * operand.plane_stride : in_plane;
}

/* Element `k` from the run's start, or the operand's number. */
template <class To = double> DEVICE To read_one(const Operand &operand, const Run &run, int k) {
    if (!operand.data) return (To)operand.number;
    const int64_t index = first_index(operand, run) + k * operand.step_stride;
    if (operand.type == BSW_FLOAT32) return __ldg((const float *)operand.data + index);
    return (To)read_element(operand.type, operand.data, index);
}

/* Aligned so that a copy of it takes the widest accesses. */
template <class T> struct alignas(sizeof(T) * RUN < 16 ? sizeof(T) * RUN : 16) Elements {
    T at[RUN];
};

/* Replaces the elements at `steps` by find(k). One copy of `find` serves them all, and the elements
 * stay in registers, which indexing them by k would prevent. */
template <class T, class Find> DEVICE void patch(Elements<T> *elements, unsigned steps, Find find) {
    for (; steps; steps &= steps - 1) {
        const int at = __ffs((int)steps) - 1;
        const T found = (T)find(at);
        BSW_UNROLL for (int k = 0; k < RUN; k++) elements->at[k] =
            k == at ? found : elements->at[k];
    }
}

template <class T> DEVICE Elements<T> filled(T number) {
    Elements<T> elements;
    BSW_UNROLL for (int k = 0; k < RUN; k++) elements.at[k] = number;
    return elements;
}

template <class T> DEVICE bool is_whole_run(const T *lowest, const Run &run) {
    return run.count == RUN && (uintptr_t)lowest % alignof(Elements<T>) == 0;
}

template <class T> DEVICE Elements<T> mirrored(const Elements<T> &elements) {
    Elements<T> result;
    BSW_UNROLL for (int k = 0; k < RUN; k++) result.at[k] = elements.at[RUN - 1 - k];
    return result;
}

/* Steps past the count are 0. */
template <class T> DEVICE Elements<T> load_strided(const T *first, int64_t stride, int count) {
    Elements<T> elements = {};
    if (count == RUN) {
        BSW_UNROLL for (int k = 0; k < RUN; k++, first += stride) elements.at[k] = __ldg(first);
    } else {
        BSW_UNROLL for (int k = 0; k < RUN - 1; k++, first += stride) {
            if (k < count) elements.at[k] = __ldg(first);
        }
    }
    return elements;
}

template <class T> DEVICE Elements<T> load_stored(const Operand &operand, const Run &run) {
    const T *first = (const T *)operand.data + first_index(operand, run);
    const int64_t stride = operand.step_stride;
    if (stride == 1 && is_whole_run(first, run)) return *(const Elements<T> *)first;
    if (stride == -1 && is_whole_run(first - (RUN - 1), run))
        return mirrored(*(const Elements<T> *)(first - (RUN - 1)));
    return load_strided(first, stride, run.count);
}

template <class To, class Stored, int TYPE>
DEVICE Elements<To> load_widened(const Operand &operand, const Run &run) {
    const Elements<Stored> stored = load_stored<Stored>(operand, run);
    Elements<To> elements;
    BSW_UNROLL for (int k = 0; k < RUN; k++) elements.at[k] =
        (To)read_element(TYPE, &stored.at[k], 0);
    return elements;
}

/* `To` holds every number of the operand's type. */
template <class To> DEVICE Elements<To> load(const Operand &operand, const Run &run) {
    if (operand.type == BSW_FLOAT32) return load_widened<To, float, BSW_FLOAT32>(operand, run);
    if (operand.type == BSW_BFLOAT16) return load_widened<To, uint16_t, BSW_BFLOAT16>(operand, run);
    if (operand.type == BSW_FLOAT16) return load_widened<To, uint16_t, BSW_FLOAT16>(operand, run);
    if (sizeof(To) == sizeof(double) && operand.type == BSW_FLOAT64)
        return load_widened<To, double, BSW_FLOAT64>(operand, run);
    Elements<To> elements = filled((To)operand.number);
    if (operand.data)
        patch(&elements, steps_of(run), [&](int k) { return read_one(operand, run, k); });
    return elements;
}

template <class T> DEVICE unsigned bits_of(const Elements<T> &flags) {
    unsigned bits = 0;
    BSW_UNROLL for (int k = 0; k < RUN; k++) bits |= (unsigned)(flags.at[k] != 0) << k;
    return bits;
}

/* Each byte becomes its lowest bit, and a product gathers those. */
DEVICE unsigned packed_bits(unsigned bytes) {
    const unsigned ones = ((((bytes & 0x7f7f7f7fU) + 0x7f7f7f7fU) | bytes) >> 7) & 0x01010101U;
    return ones * 0x01020408U >> 24;
}

DEVICE unsigned packed_bits(uint2 bytes) {
    static_assert(RUN == sizeof bytes, "a run's flags are one load");
    return packed_bits(bytes.x) | packed_bits(bytes.y) << 4;
}

/* A bit for each step. */
DEVICE unsigned load_flags(const Operand &operand, const Run &run, unsigned if_absent) {
    if (!operand.data) return if_absent;
    if (operand.type == BSW_BOOL || operand.type == BSW_UINT8) {
        const uint8_t *first = (const uint8_t *)operand.data + first_index(operand, run);
        if (operand.step_stride == 1 && is_whole_run(first, run))
            return packed_bits(__ldg((const uint2 *)first));
        return bits_of(load_strided(first, operand.step_stride, run.count));
    }
    if (operand.type == BSW_FLOAT32) return bits_of(load_stored<float>(operand, run));
    if (type_size(operand.type) == sizeof(long long) && is_whole(operand.type))
        return bits_of(load_stored<long long>(operand, run));
    unsigned bits = 0;
    for (int k = 0; k < run.count; k++)
        bits |= (unsigned)(read_one(operand, run, k) != 0) << k;
    return bits;
}

/* Converting a load waits for it. Asking early for those that follow keeps them all in flight. */
DEVICE void prefetch(const Operand &operand, const Run &run) {
    if (!operand.data) return;
    const int64_t size = type_size(operand.type);
    const char *address = (const char *)operand.data + first_index(operand, run) * size;
    const int count = magnitude(operand.step_stride) <= 1 ? min(run.count, 1) : run.count;
    for (int k = 0; k < count; k++, address += operand.step_stride * size)
        prefetch_line(address);
}

/* Consecutive steps from a run's first on, in one instruction where the card has it. */
DEVICE void prefetch_steps(const Operand &operand, const Run &run, int64_t steps) {
    const uintptr_t start = (uintptr_t)element_address(&operand, first_index(operand, run));
    const uintptr_t low = (start + 15) & ~(uintptr_t)15;
    const uintptr_t high = (start + steps * type_size(operand.type)) & ~(uintptr_t)15;
    if (high > low) prefetch_bytes(low, (unsigned)(high - low));
}

/* By intrinsic, or the compiler splits these stores to share them with the strided case. */
template <class T> DEVICE void store_whole(T *lowest, const Elements<T> &elements) {
    BSW_UNROLL for (int piece = 0; piece < (int)(sizeof elements / sizeof(uint4)); piece++) {
        uint4 bits;
        memcpy(&bits, (const char *)&elements + piece * sizeof bits, sizeof bits);
        __stwb((uint4 *)lowest + piece, bits);
    }
}

template <class T>
DEVICE void store_as(const Operand &operand, const Run &run, const Elements<T> &elements) {
    T *first = (T *)operand.data + first_index(operand, run);
    const int64_t stride = operand.step_stride;
    if (stride == 1 && is_whole_run(first, run)) {
        store_whole(first, elements);
    } else if (stride == -1 && is_whole_run(first - (RUN - 1), run)) {
        store_whole(first - (RUN - 1), mirrored(elements));
    } else {
        BSW_UNROLL for (int k = 0; k < RUN; k++, first += stride) {
            if (k < run.count) *first = elements.at[k];
        }
    }
}

template <class From>
DEVICE void store(const Operand &operand, const Run &run, const Elements<From> &elements) {
    if constexpr (sizeof(From) == sizeof(double)) {
        if (operand.type == BSW_FLOAT32) {
            Elements<float> narrow;
            BSW_UNROLL for (int k = 0; k < RUN; k++) narrow.at[k] = (float)elements.at[k];
            return store_as(operand, run, narrow);
        }
    }
    store_as(operand, run, elements);
}

} // namespace

#endif
