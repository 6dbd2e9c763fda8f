import js from '@eslint/js';

const markupSinks = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'write'].map((property) => ({
  property,
  message: 'Names from a profile must stay text: build elements with el().',
}));

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc checks names, and knows the browser's
      'no-restricted-properties': ['error', ...markupSinks],
      'no-eval': 'error',
      'no-shadow': 'error',
      'prefer-const': 'error',
      eqeqeq: 'error',
      'max-len': ['error', 100],
      quotes: ['error', 'single', { avoidEscape: true }],
      semi: 'error',
    },
  },
];
