// Each function throws on a system that Hornito cannot run on, and says why.

/** The `hornito` executable of this installation. `PATH` plays no part. */
export function command(): string;

/**
 * The manifest that points the Vulkan loader at the driver.
 *
 * If the machine has no loader, a warning on standard error says what to install.
 */
export function manifest(): string;

/**
 * The variables that make Hornito a process's only Vulkan driver. They turn no check on.
 *
 * @example
 * Object.assign(process.env, environment()); // before the first Vulkan instance is made
 */
export function environment(): Record<string, string>;
