#!/usr/bin/env node

import { native } from "./native.js";

process.exitCode = native.command(["outvet", ...process.argv.slice(2)]);
