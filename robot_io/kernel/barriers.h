// The arithmetic around the control-barrier QP. _native.pyi says what each function gives.
#pragma once

#include <tuple>

#include "values.h"

inline Values coasting(Values velocity, const Values &acceleration, const Values &max_acceleration,
                       const Values &ramps) {
    size_t n = common_size(velocity.size(), acceleration, max_acceleration, ramps);
    for (size_t j = 0; j < n; j++) {
        double share = std::abs(acceleration[j]) / max_acceleration[j];
        velocity[j] += acceleration[j] * share * ramps[j] / 2;
    }
    return velocity;
}

inline std::tuple<double, Values> look_ahead(const Values &velocity, const Values &next_velocity,
                                             const Values &acceleration, double lag,
                                             double shortest) {
    Values speed(common_size(velocity.size(), next_velocity, acceleration));
    double horizon = shortest;
    for (size_t j = 0; j < speed.size(); j++) {
        speed[j] = std::max(std::abs(next_velocity[j]), std::abs(velocity[j]));
        horizon = std::max(horizon, speed[j] / acceleration[j] + 2 * lag);
    }
    Values travel(speed.size());
    for (size_t j = 0; j < speed.size(); j++)
        travel[j] = (speed[j] + acceleration[j] * lag) * horizon;
    return {horizon, travel};
}

inline double closing_excess(const Values &spare, const Values &rates, const Values &velocity,
                             double horizon) {
    size_t n = velocity.size();
    common_size(spare.size() * n, rates);
    double worst = -INF;
    for (size_t gap = 0; gap < spare.size(); gap++) {
        double allowed = std::max(spare[gap], 0.0) / horizon;
        worst = worse(worst, -dot(&rates[gap * n], velocity) - allowed);
    }
    return worst;
}

inline std::tuple<Matrix, Values, Values>
velocity_constraints(const std::vector<std::tuple<Values, Values>> &barriers, double horizon,
                     double retreat, const Values &centre, const Values &reach, const Values &top) {
    constexpr double UNBOUNDED = 1e30; // as the solver has it
    constexpr double NEGLIGIBLE = 1e-6;
    size_t n = common_size(centre.size(), reach, top);
    Matrix rows(n);
    Values upper(n);
    Values lower(n);
    for (size_t j = 0; j < n; j++) {
        upper[j] = std::min(centre[j] + reach[j], top[j]);
        lower[j] = std::max(centre[j] - reach[j], -top[j]);
    }
    for (const auto &[spare, rates] : barriers) {
        common_size(spare.size() * n, rates);
        for (size_t gap = 0; gap < spare.size(); gap++) {
            const double *row = &rates[gap * n];
            double slowest = std::min(-spare[gap] / horizon, retreat);
            double fastest = 0;
            for (size_t j = 0; j < n; j++)
                fastest += std::abs(row[j]) * top[j];
            if (fastest > std::max(-slowest, 0.0) + NEGLIGIBLE) {
                rows.append(row);
                upper.push_back(UNBOUNDED);
                lower.push_back(slowest);
            }
        }
    }
    return {rows, upper, lower};
}
