// What a sample needs on its way through shared memory. _native.pyi says what each gives.
#pragma once

#include "values.h"

inline nb::object array_to_bytes(nb::handle source) {
    if (PyArray_CheckScalar(source.ptr()))
        return source.attr("item")();
    if (!PyArray_Check(source.ptr()))
        throw nb::type_error("only NumPy's arrays and numbers can be encoded");
    int flags = NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST;
    nb::object doubles = nb::steal(PyArray_FROMANY(source.ptr(), NPY_DOUBLE, 0, 0, flags));
    if (!doubles.is_valid())
        throw nb::python_error();
    auto *array = reinterpret_cast<PyArrayObject *>(doubles.ptr());
    return nb::bytes(PyArray_BYTES(array), PyArray_NBYTES(array));
}

inline Values array_from_bytes(nb::handle, nb::bytes data) {
    if (data.size() % sizeof(double))
        throw std::invalid_argument("the bytes are no whole number of doubles");
    Values values(data.size() / sizeof(double));
    std::copy_n(data.c_str(), data.size(), reinterpret_cast<char *>(values.data()));
    return values;
}

inline nb::object memory_at(uintptr_t address, size_t count) {
    PyObject *view = PyMemoryView_FromMemory(reinterpret_cast<char *>(address), count, PyBUF_WRITE);
    if (!view)
        throw nb::python_error();
    return nb::steal(view);
}
