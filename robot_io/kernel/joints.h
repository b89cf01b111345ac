// Arithmetic on one value for each joint. _native.pyi says what each function gives.
#pragma once

#include <tuple>

#include "values.h"

inline double total(nb::tuple fields) {
    double sum = 0;
    for (nb::handle field : fields) {
        if (PyArray_Check(field.ptr()) || PyList_Check(field.ptr())) {
            for (double value : nb::cast<Values>(field))
                sum += value;
        }
    }
    return sum;
}

inline bool has_numbers(nb::handle field, npy_intp count) {
    if (!PyArray_Check(field.ptr()))
        return false;
    auto *array = reinterpret_cast<PyArrayObject *>(field.ptr());
    bool is_numeric = PyArray_ISFLOAT(array) || PyArray_ISINTEGER(array);
    return is_numeric && PyArray_NDIM(array) == 1 && PyArray_DIM(array, 0) == count;
}

inline size_t first_misshapen(nb::tuple fields, npy_intp count) {
    size_t index = 0;
    while (index < fields.size() && (fields[index].is_none() || has_numbers(fields[index], count)))
        index += 1;
    return index;
}

inline Values subtract(Values values, const Values &others) {
    for (size_t j = 0, n = common_size(values.size(), others); j < n; j++)
        values[j] -= others[j];
    return values;
}

inline List clip(const Values &values, const Values &lower, const Values &upper) {
    List result(common_size(values.size(), lower, upper));
    for (size_t j = 0; j < result.size(); j++)
        result[j] = clipped(values[j], lower[j], upper[j]);
    return result;
}

inline Values clip_size(Values values, const Values &limits) {
    for (size_t j = 0, n = common_size(values.size(), limits); j < n; j++)
        values[j] = clipped(values[j], -limits[j], limits[j]);
    return values;
}

inline List clip_step(const Values &position, const Values &last, const Values &speeds,
                      double seconds) {
    List result(common_size(position.size(), last, speeds));
    for (size_t j = 0; j < result.size(); j++) {
        double step = position[j] - last[j];
        double most = speeds[j] * seconds;
        result[j] = std::abs(step) > most ? last[j] + std::copysign(most, step) : position[j];
    }
    return result;
}

inline double range_excess(const Values &values, const Values &lower, const Values &upper) {
    double worst = -INF;
    for (size_t j = 0, n = common_size(values.size(), lower, upper); j < n; j++)
        worst = worse(worse(worst, lower[j] - values[j]), values[j] - upper[j]);
    return worst;
}

inline double size_excess(const Values &values, const Values &limits) {
    double worst = -INF;
    for (size_t j = 0, n = common_size(values.size(), limits); j < n; j++)
        worst = worse(worst, std::abs(values[j]) - limits[j]);
    return worst;
}

inline std::tuple<List, List, double>
differentiate(const Values &position, const Values &last, const Values &before,
              const Values &earlier, double dt, const Values &max_velocity,
              const Values &max_acceleration, const Values &max_jerk) {
    size_t n = common_size(position.size(), last, before, earlier, max_velocity, max_acceleration,
                           max_jerk);
    List velocity(n);
    List acceleration(n);
    double excess = -INF;
    double squared = std::pow(dt, 2);
    double cubed = std::pow(dt, 3);
    for (size_t j = 0; j < n; j++) {
        double x = position[j];
        double a = (x - 2 * last[j] + before[j]) / squared;
        double jerk = (x - 3 * last[j] + 3 * before[j] - earlier[j]) / cubed;
        double mean = (x - last[j]) / dt;
        double v = mean + a * dt / 2;
        double peak = v + a * std::abs(a) / (2 * max_jerk[j]);
        for (double speed : {v, peak, mean})
            excess = worse(excess, std::abs(speed) - max_velocity[j]);
        excess = worse(excess, std::abs(a) - max_acceleration[j]);
        excess = worse(excess, std::abs(jerk) - max_jerk[j]);
        velocity[j] = v;
        acceleration[j] = a;
    }
    return {velocity, acceleration, excess};
}

inline Values pd_efforts(const Values &kp, const Values &goal, const Values &position,
                         const Values &kd, const Values &goal_velocity, const Values &velocity,
                         Values effort) {
    size_t n = common_size(effort.size(), kp, goal, position, kd, goal_velocity, velocity);
    for (size_t j = 0; j < n; j++) {
        double spring = kp[j] * (goal[j] - position[j]);
        effort[j] = spring + effort[j] + kd[j] * (goal_velocity[j] - velocity[j]);
    }
    return effort;
}

inline Values approach_velocity(Values distance, const Values &acceleration,
                                const Values &max_velocity, double seconds) {
    for (size_t j = 0, n = common_size(distance.size(), acceleration, max_velocity); j < n; j++) {
        double size = std::abs(distance[j]);
        double stoppable = std::sqrt(size * acceleration[j]);
        double speed = std::min({stoppable, size / seconds, max_velocity[j]});
        distance[j] = std::copysign(speed, distance[j]);
    }
    return distance;
}

inline std::tuple<Values, Values> advance_profile(Values position, Values velocity,
                                                  const Values &goal, const Values &max_velocity,
                                                  const Values &acceleration, double dt) {
    size_t n = common_size(position.size(), velocity, goal, max_velocity, acceleration);
    for (size_t j = 0; j < n; j++) {
        double distance = goal[j] - position[j];
        double size = std::abs(distance);
        double stoppable = std::sqrt(2 * acceleration[j] * size);
        double wanted = std::copysign(std::min({stoppable, size / dt, max_velocity[j]}), distance);
        double most = acceleration[j] * dt;
        velocity[j] += clipped(wanted - velocity[j], -most, most);
        position[j] += velocity[j] * dt;
    }
    return {position, velocity};
}

inline Values distance_from_span(Values measured, const Values &sent, const Values &expected,
                                 const Values &widest) {
    for (size_t j = 0, n = common_size(measured.size(), sent, expected, widest); j < n; j++) {
        double lag = clipped(expected[j] - sent[j], -widest[j], widest[j]);
        double off = measured[j] - sent[j];
        measured[j] = std::abs(off - clipped(off, std::min(lag, 0.0), std::max(lag, 0.0)));
    }
    return measured;
}
