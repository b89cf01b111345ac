// How numbers pass between Python and the kernel. They are always copied.
#pragma once

#include <nanobind/nanobind.h>
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

namespace nb = nanobind;

constexpr double INF = std::numeric_limits<double>::infinity();

// Taken from a list, a tuple or an array, row after row. Returned as an array.
struct Values : std::vector<double> {
    using vector::vector;
};

// Returned as a list.
struct List : Values {
    using Values::Values;
};

// Returned as an array with two dimensions.
struct Matrix {
    size_t rows = 0;
    size_t columns = 0;
    Values values;

    explicit Matrix(size_t columns = 0) : columns(columns) {}

    void append(const double *row) {
        values.insert(values.end(), row, row + columns);
        rows += 1;
    }
};

template <class... Others> size_t common_size(size_t size, const Others &...others) {
    if (((others.size() != size) || ...))
        throw std::invalid_argument("the arrays differ in length");
    return size;
}

inline double dot(const double *row, const Values &values) {
    double sum = 0;
    for (size_t i = 0; i < values.size(); i++)
        sum += row[i] * values[i];
    return sum;
}

// Unlike std::clamp, this is defined for any bounds. NaN stays NaN.
inline double clipped(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

// The greater of two excesses over a limit. NaN counts as past every limit.
inline double worse(double worst, double excess) {
    return std::isnan(excess) ? INF : std::max(worst, excess);
}

inline bool is_array_of_doubles(PyObject *source) {
    auto *array = reinterpret_cast<PyArrayObject *>(source);
    return PyArray_CheckExact(source) && PyArray_TYPE(array) == NPY_DOUBLE &&
           PyArray_NDIM(array) > 0 && PyArray_ISCARRAY_RO(array);
}

inline bool read_array(PyObject *source, Values &values) {
    PyObject *converted = is_array_of_doubles(source) // NumPy is slow to find that out
                              ? Py_NewRef(source)
                              : PyArray_FROMANY(source, NPY_DOUBLE, 1, 0, NPY_ARRAY_IN_ARRAY);
    if (!converted)
        return false;
    auto *array = reinterpret_cast<PyArrayObject *>(converted);
    auto *first = static_cast<const double *>(PyArray_DATA(array));
    values.assign(first, first + PyArray_SIZE(array));
    Py_DECREF(converted);
    return true;
}

inline bool read_sequence(PyObject *source, Values &values) {
    values.resize(PySequence_Fast_GET_SIZE(source));
    for (size_t i = 0; i < values.size(); i++) {
        values[i] = PyFloat_AsDouble(PySequence_Fast_GET_ITEM(source, i));
        if (values[i] == -1 && PyErr_Occurred())
            return false;
    }
    return true;
}

inline PyObject *new_array(const Values &values, int dimensions, npy_intp *shape) {
    PyObject *array = PyArray_SimpleNew(dimensions, shape, NPY_DOUBLE);
    if (array) {
        void *first = PyArray_DATA(reinterpret_cast<PyArrayObject *>(array));
        std::copy(values.begin(), values.end(), static_cast<double *>(first));
    }
    return array;
}

// NumPy's own API converts a short array several times sooner than nb::ndarray does.
namespace nanobind::detail {

template <> struct type_caster<Values> {
    NB_TYPE_CASTER(Values, const_name("Values"))

    bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
        PyObject *object = source.ptr();
        bool is_sequence = PyList_CheckExact(object) || PyTuple_CheckExact(object);
        if (is_sequence ? read_sequence(object, value) : read_array(object, value))
            return true;
        PyErr_Clear();
        return false;
    }

    static handle from_cpp(const Values &values, rv_policy, cleanup_list *) noexcept {
        npy_intp shape[] = {npy_intp(values.size())};
        return new_array(values, 1, shape);
    }
};

template <> struct type_caster<List> {
    NB_TYPE_CASTER(List, const_name("list[float]"))

    static handle from_cpp(const List &values, rv_policy, cleanup_list *) noexcept {
        object list = steal(PyList_New(values.size()));
        for (size_t i = 0; list.is_valid() && i < values.size(); i++) {
            PyObject *number = PyFloat_FromDouble(values[i]);
            if (!number)
                return handle();
            PyList_SET_ITEM(list.ptr(), i, number);
        }
        return list.release();
    }
};

template <> struct type_caster<Matrix> {
    NB_TYPE_CASTER(Matrix, const_name("numpy.ndarray"))

    static handle from_cpp(const Matrix &matrix, rv_policy, cleanup_list *) noexcept {
        npy_intp shape[] = {npy_intp(matrix.rows), npy_intp(matrix.columns)};
        return new_array(matrix.values, 2, shape);
    }
};

} // namespace nanobind::detail
