// Gives the kernel's functions their Python names.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "barriers.h"
#include "bytes.h"
#include "changes.h"
#include "distances.h"
#include "joints.h"
#include "linkage.h"

NB_MODULE(_native, m) {
    if (_import_array() < 0)
        throw nb::python_error();
    nb::set_leak_warnings(false); // a program may end while its station is still alive

    m.def("array_to_bytes", array_to_bytes);
    m.def("array_from_bytes", array_from_bytes);
    m.def("memory_at", memory_at);

    m.def("total", total);
    m.def("first_misshapen", first_misshapen);
    m.def("subtract", subtract);
    m.def("clip", clip);
    m.def("clip_size", clip_size);
    m.def("clip_step", clip_step);
    m.def("range_excess", range_excess);
    m.def("size_excess", size_excess);
    m.def("differentiate", differentiate);
    m.def("pd_efforts", pd_efforts);
    m.def("approach_velocity", approach_velocity);
    m.def("advance_profile", advance_profile);
    m.def("distance_from_span", distance_from_span);

    m.def("coasting", coasting);
    m.def("look_ahead", look_ahead);
    m.def("closing_excess", closing_excess);
    m.def("velocity_constraints", velocity_constraints);

    nb::class_<Changes>(m, "Changes")
        .def(nb::init<size_t, double>())
        .def("add", &Changes::add)
        .def("rows", &Changes::rows);

    nb::class_<Linkage>(m, "Linkage")
        .def(nb::init<nb::object, nb::object, std::array<uintptr_t, 5>, Indices, Values,
                      std::vector<Linkage::Mimic>, std::vector<Indices>, Indices>())
        .def("place", &Linkage::place)
        .def("place_beside", &Linkage::place_beside)
        .def("set_peer_position", &Linkage::set_peer_position)
        .def("set_peer_velocity", &Linkage::set_peer_velocity)
        .def("own_position", &Linkage::own_position)
        .def("site_pose", &Linkage::site_pose)
        .def("site_speed", &Linkage::site_speed)
        .def("geom_speeds", &Linkage::geom_speeds)
        .def("jacobian", &Linkage::jacobian);

    nb::class_<Distances>(m, "Distances")
        .def(nb::init<Linkage &, Linkage &, std::vector<Distances::Side>,
                      std::vector<Distances::PairSpec>, double, double, double>(),
             nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
        .def("survey", &Distances::survey)
        .def("set_touch_margin", &Distances::set_touch_margin)
        .def("own_links_within_margin", &Distances::own_links_within_margin)
        .def("gaps", &Distances::gaps)
        .def("gaps_as_measured", &Distances::gaps_as_measured)
        .def("contacts", &Distances::contacts)
        .def("intrusion", &Distances::intrusion);
}
