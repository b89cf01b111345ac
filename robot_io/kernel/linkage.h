// A MuJoCo model as one device moves it. _native.pyi says what each public method gives.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>

#include "values.h"

using Indices = std::vector<int>;

struct Vec {
    double x = 0;
    double y = 0;
    double z = 0;

    static Vec at(const double *p) { return {p[0], p[1], p[2]}; }
    Vec operator+(Vec b) const { return {x + b.x, y + b.y, z + b.z}; }
    Vec operator-(Vec b) const { return {x - b.x, y - b.y, z - b.z}; }
    Vec operator*(double k) const { return {x * k, y * k, z * k}; }
    double dot(Vec b) const { return x * b.x + y * b.y + z * b.z; }
    Vec cross(Vec b) const { return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x}; }
    double length() const { return std::sqrt(dot(*this)); }
};

// A geom's bounding sphere and bounding box, in the world's frame.
struct Outline {
    Vec centre;
    double radius;
    Vec middle;
    Vec axes[3];
    const double *half_sizes;

    // How far the box reaches from its middle, along a direction, times that one's length.
    double extent(Vec direction) const {
        double sum = 0;
        for (int i = 0; i < 3; i++)
            sum += std::abs(direction.dot(axes[i])) * half_sizes[i];
        return sum;
    }

    // Zero inside the box.
    double distance_to(Vec point) const {
        double squares = 0;
        for (int i = 0; i < 3; i++) {
            double outside = std::max(std::abs((point - middle).dot(axes[i])) - half_sizes[i], 0.0);
            squares += outside * outside;
        }
        return std::sqrt(squares);
    }
};

[[noreturn, gnu::noinline]] inline void no_such_part() {
    throw std::out_of_range("the model has no part with that index");
}

// One of MuJoCo's own arrays, in place. Its owner must be kept alive.
template <class T> struct View {
    T *first;
    size_t size;

    View(nb::handle owner, const char *name) {
        nb::object attribute = owner.attr(name);
        auto *array = reinterpret_cast<PyArrayObject *>(attribute.ptr());
        int type = std::is_same_v<T, double> ? NPY_DOUBLE : NPY_INT;
        if (!PyArray_Check(attribute.ptr()) || PyArray_TYPE(array) != type ||
            !PyArray_IS_C_CONTIGUOUS(array))
            throw std::invalid_argument(std::string("MuJoCo's ") + name + " has an unknown layout");
        first = static_cast<T *>(PyArray_DATA(array));
        size = PyArray_SIZE(array);
    }

    // The start of a row that has `width` values.
    T *row(size_t index, size_t width) const {
        if (index >= size || (index + 1) * width > size)
            no_such_part();
        return first + index * width;
    }

    T &operator[](size_t index) const { return *row(index, 1); }
};

class Linkage {
public:
    // A joint, the joint that it follows, and the offset and multiplier with which it does.
    using Mimic = std::tuple<int, int, double, double>;

    Linkage(nb::object model, nb::object data, std::array<uintptr_t, 5> addresses, Indices own,
            Values drives, std::vector<Mimic> mimics, std::vector<Indices> moved_by, Indices slides)
        : peer_travel(slides.size()), peer_speed(slides.size()), model_(model), data_(data),
          addresses_(addresses), own_(own), drives_(drives), mimics_(mimics), moved_by_(moved_by),
          slides_(slides), qpos_address_(model, "jnt_qposadr"), geom_body_(model, "geom_bodyid"),
          site_body_(model, "site_bodyid"), radius_(model, "geom_rbound"),
          box_(model, "geom_aabb"), qpos_(data, "qpos"), anchor_(data, "xanchor"),
          axis_(data, "xaxis"), geom_position_(data, "geom_xpos"),
          geom_rotation_(data, "geom_xmat"), site_position_(data, "site_xpos"),
          site_rotation_(data, "site_xmat") {
        common_size(qpos_address_.size, slides_);
        common_size(slides_.size() * own_.size(), drives_);
    }

    // For each of the model's joints.
    Values peer_travel;
    Values peer_speed;

    size_t own_count() const { return own_.size(); }

    void place(const Values &position) {
        for (size_t k = 0, n = common_size(own_.size(), position); k < n; k++)
            joint_position(own_[k]) = position[k];
        for (auto [follower, leader, offset, multiplier] : mimics_)
            joint_position(follower) = offset + multiplier * joint_position(leader);
        using Kinematics = void (*)(uintptr_t, uintptr_t);
        reinterpret_cast<Kinematics>(addresses_[KINEMATICS])(addresses_[MODEL], addresses_[DATA]);
    }

    void place_beside(const Linkage &other, const Values &position) {
        if (other.addresses_[MODEL] != addresses_[MODEL])
            throw std::invalid_argument("the linkages have different models");
        std::copy_n(other.qpos_.first, qpos_.size, qpos_.first);
        place(position);
    }

    void set_peer_position(const Indices &joints, const Values &position) {
        for (size_t k = 0, n = common_size(joints.size(), position); k < n; k++)
            joint_position(joints[k]) = position[k];
    }

    void set_peer_velocity(const Indices &joints, const Values &velocity, double age,
                           const Values &lags) {
        for (size_t k = 0, n = common_size(joints.size(), velocity, lags); k < n; k++) {
            peer_speed.at(joints[k]) = std::abs(velocity[k]);
            peer_travel.at(joints[k]) = std::abs(velocity[k]) * (age + lags[k]);
        }
    }

    Values own_position() const {
        Values position(own_.size());
        for (size_t k = 0; k < own_.size(); k++)
            position[k] = joint_position(own_[k]);
        return position;
    }

    std::tuple<Values, Values> site_pose(size_t site) const {
        double q[4];
        using ToQuaternion = void (*)(double *, const double *);
        reinterpret_cast<ToQuaternion>(addresses_[TO_QUATERNION])(q, site_rotation_.row(site, 9));
        const double *position = site_position_.row(site, 3);
        return {Values(position, position + 3), Values{q[1], q[2], q[3], q[0]}};
    }

    double site_speed(size_t site, const Values &velocity) const {
        Vec point = Vec::at(site_position_.row(site, 3));
        return speed(moved_by_.at(site_body_[site]), driven(velocity), point, 0);
    }

    List geom_speeds(const Indices &geoms, const Values &velocity) const {
        Values rates = driven(velocity);
        List speeds;
        for (int geom : geoms) {
            const Indices &joints = moved_by_.at(geom_body_[geom]);
            speeds.push_back(speed(joints, rates, centre(geom), radius(geom)));
        }
        return speeds;
    }

    Matrix jacobian(size_t body, const Values &point) const {
        common_size(3, point);
        Matrix result(own_.size());
        for (Vec direction : {Vec{1, 0, 0}, Vec{0, 1, 0}, Vec{0, 0, 1}}) {
            Values row(own_.size());
            add_rates(moved_by_.at(body), Vec::at(point.data()), direction, row);
            result.append(row.data());
        }
        return result;
    }

    // The rest is for Distances.

    // What the device's own joint values come to, for each of the model's joints.
    Values driven(const Values &own) const {
        Values all(slides_.size());
        for (size_t j = 0, n = common_size(own_.size(), own); j < all.size(); j++)
            all[j] = dot(&drives_[j * n], own);
        return all;
    }

    // The most that they can come to, whatever their signs.
    Values most_driven(const Values &own) const {
        Values all(slides_.size());
        for (size_t j = 0, n = common_size(own_.size(), own); j < all.size(); j++) {
            for (size_t k = 0; k < n; k++)
                all[j] += std::abs(drives_[j * n + k] * own[k]);
        }
        return all;
    }

    // Adds, for each own joint, the speed along a direction that these joints give a point.
    void add_rates(const Indices &joints, Vec point, Vec direction, Values &rates) const {
        for (int joint : joints) {
            double rate = direction.dot(motion(joint, point));
            for (size_t k = 0; k < own_.size(); k++)
                rates[k] += rate * drives_[joint * own_.size() + k];
        }
    }

    // At most, of any point within a radius of this one, when these joints move at those rates.
    double speed(const Indices &joints, const Values &rates, Vec point, double radius) const {
        Vec linear;
        Vec angular;
        for (int joint : joints) {
            if (rates.at(joint) == 0)
                continue;
            linear = linear + motion(joint, point) * rates[joint];
            if (!slides_[joint])
                angular = angular + Vec::at(axis_.row(joint, 3)) * rates[joint];
        }
        return linear.length() + angular.length() * radius;
    }

    // At most, the metres that any point of a geom moves for a unit of the joint's motion.
    double lever(int joint, int geom) const {
        if (slides_.at(joint))
            return 1;
        return (centre(geom) - Vec::at(anchor_.row(joint, 3))).length() + radius(geom);
    }

    Vec centre(int geom) const { return Vec::at(geom_position_.row(geom, 3)); }

    double radius(int geom) const { return radius_[geom]; }

    Outline outline(int geom) const {
        const double *r = geom_rotation_.row(geom, 9);
        const double *box = box_.row(geom, 6);
        Vec axes[] = {{r[0], r[3], r[6]}, {r[1], r[4], r[7]}, {r[2], r[5], r[8]}};
        Vec middle = centre(geom) + axes[0] * box[0] + axes[1] * box[1] + axes[2] * box[2];
        return {centre(geom), radius(geom), middle, {axes[0], axes[1], axes[2]}, box + 3};
    }

    // MuJoCo's signed distance. `ends` gets the nearest point of each geom.
    double distance(int first, int second, double farthest, double ends[6]) const {
        using Distance = double (*)(uintptr_t, uintptr_t, int, int, double, double *);
        auto measure = reinterpret_cast<Distance>(addresses_[GEOM_DISTANCE]);
        return measure(addresses_[MODEL], addresses_[DATA], first, second, farthest, ends);
    }

private:
    enum { MODEL, DATA, KINEMATICS, GEOM_DISTANCE, TO_QUATERNION };

    double &joint_position(int joint) const { return qpos_[qpos_address_[joint]]; }

    // A point's velocity for a unit of the joint's.
    Vec motion(int joint, Vec point) const {
        Vec axis = Vec::at(axis_.row(joint, 3));
        return slides_[joint] ? axis : axis.cross(point - Vec::at(anchor_.row(joint, 3)));
    }

    nb::object model_;
    nb::object data_;
    std::array<uintptr_t, 5> addresses_;
    Indices own_;
    Values drives_;
    std::vector<Mimic> mimics_;
    std::vector<Indices> moved_by_;
    Indices slides_;
    View<int> qpos_address_, geom_body_, site_body_;
    View<double> radius_, box_, qpos_, anchor_, axis_;
    View<double> geom_position_, geom_rotation_, site_position_, site_rotation_;
};
